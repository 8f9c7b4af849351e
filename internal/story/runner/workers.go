package runner

import (
	"github.com/ethogram/ethogram/internal/story/modeltap"
	"github.com/ethogram/ethogram/internal/story/worker"
)

// A process is a worker and its model tap listener. The worker reads the listener's address from its environment,
// so it keeps one listener for all its runs.
type process struct {
	*worker.Worker
	listener *modeltap.Listener // nil if the configuration has no model
}

// Close ends the worker and then its listener.
func (p *process) Close() {
	if p.Worker.Close(); p.listener != nil {
		p.listener.Close()
	}
}

func (s *Session) start() (_ *process, err error) {
	p := &process{}
	var env []string
	if s.profileModel != nil {
		if p.listener, err = modeltap.Listen(s.modeOf(s.profileModel)); err != nil {
			return nil, err
		}
		env = append(modeltap.DirectToLoopback(), p.listener.Env(p.listener.URL())...)
	}
	if p.Worker, err = worker.Start(s.runner.root, s.runner.options.Output, env...); err == nil {
		return p, nil
	}
	if p.listener != nil {
		p.listener.Close()
	}
	return nil, err
}

// dismiss closes, in the background, every worker that is not in a run.
func (s *Session) dismiss() {
	if s.loadWorker != nil {
		s.closing.Go(s.loadWorker.Close)
	}
	for _, w := range s.idle {
		s.closing.Go(w.Close)
	}
	s.loadWorker, s.idle = nil, nil
}

// acquire returns a waiting worker, or else a new one.
func (s *Session) acquire() (*process, error) {
	s.mu.Lock()
	if len(s.idle) == 0 {
		s.mu.Unlock()
		return s.start()
	}
	w := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	s.mu.Unlock()
	if !w.Reusable() {
		w.Close()
		return s.acquire()
	}
	return w, nil
}

func (s *Session) release(w *process) {
	if !s.runner.options.ReuseWorkers || !w.Reusable() {
		w.Close()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, w)
}
