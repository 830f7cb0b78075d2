package main

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// exitOnSignalAfter calls work, which writes a file. A signal that would end the process
// meanwhile first cancels the job's contexts, so that they remove their draft.
func (j *job) exitOnSignalAfter(work func() error) error {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	returned := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		s, isSignalled := <-signals
		if !isSignalled {
			return
		}
		j.cancel()
		select {
		case <-returned:
		case <-time.After(grace):
		}
		os.Exit(128 + int(s.(syscall.Signal)))
	})

	err := work()
	close(returned)
	signal.Stop(signals)
	close(signals)
	watcher.Wait()
	return err
}
