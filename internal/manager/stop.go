package manager

import (
	"context"
	"net"
	"net/http"
	"time"
)

// callTimeout is how long calls may take to finish once the listener has closed.
const callTimeout = 15 * time.Second

// leave makes /readyz fail, and goes on serving while load balancers notice.
func (s *Server) leave(at net.Addr) {
	tcp, _ := at.(*net.TCPAddr)
	delay := s.config.Shutdown.DelayOn(tcp == nil || tcp.IP.IsLoopback())
	close(s.leaving)
	s.Backend.Log.Info("stopping", "delay", delay.String())
	select {
	case <-time.After(delay):
	case <-s.exit.Force:
	}
}

// finish closes the listener, lets calls finish, and sends the sockets to other replicas.
func (s *Server) finish(server *http.Server) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	go func() {
		select {
		case <-s.exit.Force:
			cancel()
		case <-ctx.Done():
		}
	}()
	server.RegisterOnShutdown(s.stop) // after the listener has closed, so that no socket comes back here
	if server.Shutdown(ctx) != nil {
		err = server.Close()
	}
	s.services.Links.Wait()
	s.services.Events.Wait()
	s.exit.Wait()
	return err
}
