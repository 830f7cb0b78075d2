package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// launchSize is what the cases of one launch have in common.
type launchSize struct{ ranks, threads int }

// launch is bench itself, running on some ranks and awaiting requests.
type launch struct {
	size     launchSize
	requests io.WriteCloser // the ranks' standard input
	replies  *bufio.Reader  // their standard output
	log      io.Writer
	stop     context.CancelFunc // ends them early
}

func startLaunch(ctx context.Context, starter launcher, size launchSize, log io.Writer) (*launch, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	goroutines := 0 // the ranks are MPI's
	if starter.absent() {
		goroutines = size.ranks
	}
	ctx, stop := context.WithCancel(ctx)
	cmd := starter.command(ctx, size.ranks, threadVariables(size.threads), self, workerArgument, strconv.Itoa(goroutines))
	replies, stdout := io.Pipe()
	cmd.Stdout = stdout
	cmd.Stderr = log
	requests, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		return nil, err
	}
	// The replies end with the launcher's error, or with io.EOF if it succeeds.
	go func() { stdout.CloseWithError(cmd.Wait()) }()
	return &launch{size: size, requests: requests, replies: bufio.NewReader(replies), log: log, stop: stop}, nil
}

// ask sends a request and awaits its reply. After an error the launch has ended.
func (l *launch) ask(request job.Request, timeout time.Duration) (reply job.Reply, err error) {
	timer := time.AfterFunc(timeout, l.stop)
	// If the ranks are gone, their exit status says more than the broken pipe.
	_ = json.NewEncoder(l.requests).Encode(request)
	line, err := l.nextReply()
	timedOut := !timer.Stop()
	switch {
	case timedOut:
		err = fmt.Errorf("timed out after %v (--timeout)", timeout)
	case err != nil:
		err = fmt.Errorf("the ranks ended early: %w", err)
	default:
		err = json.Unmarshal([]byte(line), &reply)
	}
	if err != nil {
		l.stop()
		_, _ = io.Copy(l.log, l.replies) // until the ranks have ended
	}
	return reply, err
}

// nextReply returns the JSON of the next reply, and logs what the ranks print before it.
func (l *launch) nextReply() (string, error) {
	for {
		line, err := l.replies.ReadString('\n')
		_, reply, isReply := strings.Cut(line, job.ReplyMark)
		if isReply && err == nil {
			return reply, nil
		}
		fmt.Fprint(l.log, line)
		if err != nil {
			return "", err
		}
	}
}

// close lets the ranks finish, and waits for them.
func (l *launch) close(timeout time.Duration) error {
	defer l.stop()
	timer := time.AfterFunc(timeout, l.stop)
	defer timer.Stop()
	_ = l.requests.Close() // fails only if the ranks are gone, which their status tells
	_, err := l.nextReply()
	if !errors.Is(err, io.EOF) {
		return fmt.Errorf("the launch of %d ranks ended badly: %w", l.size.ranks, err)
	}
	return nil
}
