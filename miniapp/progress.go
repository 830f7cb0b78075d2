package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// progress keeps one line on a terminal up to date. A short run never shows it,
// and the nil progress shows nothing.
type progress struct {
	to      io.Writer
	started time.Time

	mu       sync.Mutex
	timer    *time.Timer // nil once stopped
	activity string
	visible  bool
}

const (
	refresh   = time.Second
	eraseLine = "\r\x1b[K"
)

// startProgress returns nil unless progress is wanted and would reach a terminal.
func startProgress(wanted bool) *progress {
	if !wanted || !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	return newProgress(os.Stderr)
}

func newProgress(to io.Writer) *progress {
	p := &progress{to: to, started: time.Now()}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(refresh, p.draw)
	return p
}

func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		elapsed := time.Since(p.started).Round(time.Second)
		fmt.Fprintf(p.to, "%s[%v] %s", eraseLine, elapsed, p.activity)
		p.visible = true
		p.timer.Reset(refresh)
	}
}

// show says what the job is doing now.
func (p *progress) show(activity string) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.activity = activity
	}
}

// around calls do with the line erased.
func (p *progress) around(do func()) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.visible {
			fmt.Fprint(p.to, eraseLine)
			p.visible = false
		}
	}
	do()
}

func (p *progress) stop() {
	if p != nil {
		p.around(func() {
			p.timer.Stop()
			p.timer = nil
		})
	}
}
