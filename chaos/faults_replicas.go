//go:build unix

package main

import (
	"errors"
	"syscall"
	"time"
)

func (s injector) replica() (p *replica, done func()) {
	s.replicasInUse.Lock()
	return s.replicas[s.random.IntN(len(s.replicas))], s.replicasInUse.Unlock
}

func (s injector) killReplica() error {
	p, done := s.replica()
	defer done()
	p.Kill()
	s.wait(time.Second, 3*time.Second)
	return s.restart(s.ctx, p)
}

// pauseReplica outlasts a lease, which is 5 s.
func (s injector) pauseReplica() error {
	p, done := s.replica()
	defer done()
	err := p.Signal(syscall.SIGSTOP)
	s.wait(6*time.Second, 8*time.Second)
	return errors.Join(err, p.Signal(syscall.SIGCONT))
}

// cutOffReplica holds back what one replica says to the stores, which then arrives late.
func (s injector) cutOffReplica() error {
	p, done := s.replica()
	defer done()
	return s.during(6*time.Second, 8*time.Second, &p.postgres.Held, &p.redis.Held)
}

func (s injector) rollingRestart() error {
	s.replicasInUse.Lock()
	defer s.replicasInUse.Unlock()
	for _, p := range s.replicas {
		if err := errors.Join(p.Stop(), s.restart(s.ctx, p)); err != nil {
			return err
		}
		s.wait(500*time.Millisecond, time.Second) // the balancer learns of it
	}
	return nil
}

func (s injector) killAll() error {
	s.replicasInUse.Lock()
	defer s.replicasInUse.Unlock()
	for _, p := range s.replicas {
		p.Kill()
	}
	s.outlastLinks()
	for _, p := range s.replicas {
		if err := s.restart(s.ctx, p); err != nil {
			return err
		}
	}
	return nil
}
