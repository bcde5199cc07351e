package service

import (
	"context"
	"errors"

	"github.com/stile-workflows/stile/internal/model"
)

// Owner is something that starts runs and acts on their endings.
type Owner interface {
	// Ended is told of a terminal run before that is closed, and again after a crash.
	Ended(ctx context.Context, state *model.State) error
}

// SoleOwner is an Owner whose runs only it may repeat.
type SoleOwner interface {
	Owner
	// Instead says what to do in place of a retry or a resubmission.
	Instead(owner model.Owner) string
}

// Sequencer is an Owner whose Ended starts the run that comes next.
type Sequencer interface {
	Owner
	// Record is Ended, but starts nothing. Whoever takes the owner up again does that.
	Record(ctx context.Context, state *model.State) error
}

// SharedOwner is an Owner that must know when a user starts or retries one of its runs.
type SharedOwner interface {
	Owner
	// StartedByHand is called before the run is stored or reopened, which may then fail.
	StartedByHand(ctx context.Context, run *model.Submission) error
}

func (s *Service) mayRepeat(submission *model.Submission) error {
	if owner, sole := s.owners[submission.Owner.Kind].(SoleOwner); sole {
		return Errorf(ErrRefused, "run %s cannot be repeated by itself: %s", submission.Name, owner.Instead(submission.Owner))
	}
	return nil
}

// Adopt has an owner told of the runs that have its kind. Call it before the service is used.
func (s *Service) Adopt(kind string, owner Owner) { s.owners[kind] = owner }

// TellOwner is one of a run's last effects, in every home.
func (s *Service) TellOwner(ctx context.Context, state *model.State) error {
	if err := s.noteOwned(ctx, state); err != nil {
		return err
	}
	if owner := s.owners[state.Submission.Owner.Kind]; owner != nil {
		return owner.Ended(ctx, state)
	}
	return nil
}

// TellOwnerOnly is TellOwner for a command that stops or deletes, and so must start no other run.
func (s *Service) TellOwnerOnly(ctx context.Context, state *model.State) error {
	if owner, ok := s.owners[state.Submission.Owner.Kind].(Sequencer); ok {
		return errors.Join(s.noteOwned(ctx, state), owner.Record(ctx, state))
	}
	return s.TellOwner(ctx, state)
}

func (s *Service) tellStartedByHand(ctx context.Context, run *model.Submission) error {
	if owner, ok := s.owners[run.Owner.Kind].(SharedOwner); ok {
		return owner.StartedByHand(ctx, run)
	}
	return nil
}
