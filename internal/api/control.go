package api

import (
	"context"

	"github.com/stile-workflows/stile/internal/hub"
	"github.com/stile-workflows/stile/internal/plain"
	"github.com/stile-workflows/stile/internal/service"
)

// withBody is a request about a run, whose body may be left out.
type withBody[T any] struct {
	RunPath
	Body *T
}

func (s *server) controlRoutes() {
	s.controlRoute(SuspendRun, (*hub.Hub).Pause)
	s.controlRoute(ResumeRun, (*hub.Hub).Unpause)
	s.controlRoute(StopRun, (*hub.Hub).Stop)
	s.controlRoute(TerminateRun, (*hub.Hub).Terminate)

	handle(s, ApproveRun, func(ctx context.Context, in *withBody[Consent]) (*body[Answered], error) {
		consent := orEmpty(in.Body)
		return answered(s.Hub.Approve(ctx, in.Name, service.Approval{Request: requestBy(ctx, consent.Message), Node: consent.Node, Values: consent.Values}))
	})
	handle(s, RejectRun, func(ctx context.Context, in *withBody[Rejection]) (*body[Answered], error) {
		rejection := orEmpty(in.Body)
		return answered(s.Hub.Reject(ctx, in.Name, service.Rejection{Request: requestBy(ctx, rejection.Message), Node: rejection.Node}))
	})
}

func (s *server) controlRoute(r Route, do func(*hub.Hub, context.Context, string, service.Request) error) {
	handle(s, r, func(ctx context.Context, in *withBody[Reason]) (*struct{}, error) {
		return done(do(s.Hub, ctx, in.Name, requestBy(ctx, orEmpty(in.Body).Message)))
	})
}

func answered(nodes []string, err error) (*body[Answered], error) {
	for i := range nodes {
		nodes[i] = plain.Clip(nodes[i], maxDetailBytes)
	}
	nodes, _ = fitPage(nodes)
	return reply(Answered{Nodes: nodes}, err)
}
