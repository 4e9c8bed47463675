package agonessdk

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// maxRequest is the most that a request may hold, in bytes.
const maxRequest = 1 << 20

// grpcServer returns a server whose streams end with life.
func (s *Sidecar) grpcServer(life context.Context) *grpc.Server {
	// Stopping waits for handshakes, so a silent connection must not get the default two minutes.
	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxRequest), grpc.ConnectionTimeout(5*time.Second))
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "agones.dev.sdk.SDK",
		Methods: []grpc.MethodDesc{
			s.unary("Ready", "Empty", "Empty", setState(stateReady)),
			s.unary("Allocate", "Empty", "Empty", setState(stateAllocated)),
			s.unary("Shutdown", "Empty", "Empty", setState(stateShutdown)),
			s.unary("Reserve", "Duration", "Empty", (*Sidecar).reserveFor),
			s.unary("GetGameServer", "Empty", "GameServer", (*Sidecar).getGameServer),
			s.unary("SetLabel", "KeyValue", "Empty", (*Sidecar).setLabel),
			s.unary("SetAnnotation", "KeyValue", "Empty", (*Sidecar).setAnnotation),
		},
		Streams: []grpc.StreamDesc{
			{StreamName: "Health", ClientStreams: true, Handler: until(life, s.healthStream)},
			{StreamName: "WatchGameServer", ServerStreams: true, Handler: until(life, s.watchStream)},
		},
	}, nil)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "agones.dev.sdk.beta.SDK",
		Methods: []grpc.MethodDesc{
			s.unary("GetCounter", "Name", "Counter", (*Sidecar).getCounter),
			s.unary("UpdateCounter", "UpdateCounter", "Counter", (*Sidecar).updateCounter),
			s.unary("GetList", "Name", "List", (*Sidecar).getList),
			s.unary("UpdateList", "UpdateList", "List", (*Sidecar).updateList),
			s.unary("AddListValue", "NameValue", "List", (*Sidecar).addListValue),
			s.unary("RemoveListValue", "NameValue", "List", (*Sidecar).removeListValue),
		},
	}, nil)
	return server
}

func (s *Sidecar) unary(name, in, out string, do call) grpc.MethodDesc {
	handle := func(message proto.Message) (any, error) {
		req, err := readRequest(message)
		if err != nil {
			return nil, err
		}
		reply, err := s.answer(do, req)
		if err != nil {
			return nil, err
		}
		return parseMessage(out, reply)
	}
	return grpc.MethodDesc{
		MethodName: name,
		Handler: func(_ any, _ context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			message := newMessage(in)
			if err := receive(message); err != nil {
				return nil, err
			}
			return handle(message)
		},
	}
}

// until tells a stream's handler when either the stream or the sidecar ends. Handlers then end
// without an error, as one would crash a Node game that does not listen for it.
func until(life context.Context, handle func(<-chan struct{}, grpc.ServerStream) error) grpc.StreamHandler {
	return func(_ any, stream grpc.ServerStream) error {
		ctx, cancel := context.WithCancel(stream.Context())
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		return handle(ctx.Done(), stream)
	}
}

func (s *Sidecar) healthStream(done <-chan struct{}, stream grpc.ServerStream) error {
	ended := make(chan error, 1)
	go func() {
		for {
			if err := stream.RecvMsg(newMessage("Empty")); err != nil {
				ended <- err
				return
			}
			s.pinged.Store(true)
		}
	}()
	select {
	case <-done:
	case err := <-ended:
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	return stream.SendMsg(newMessage("Empty"))
}

func (s *Sidecar) watchStream(done <-chan struct{}, stream grpc.ServerStream) error {
	if err := stream.RecvMsg(newMessage("Empty")); err != nil {
		return err
	}
	return s.watch(done, func(server []byte) error {
		message, err := parseMessage("GameServer", server)
		if err != nil {
			return err
		}
		return stream.SendMsg(message)
	})
}
