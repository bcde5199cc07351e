package instance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stile-workflows/stile/internal/core/lifecycle"
	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/record"
	"github.com/stile-workflows/stile/internal/service"
	"github.com/stile-workflows/stile/internal/store"
)

// markPatience is how long a mark whose job is not in its instance is left to the change that wrote it.
const markPatience = 15 * time.Minute

// mark is written before a job is recorded, and removed once runs carry it on.
type mark struct {
	Instance string        `json:"instance"`
	At       model.Instant `json:"at"`
}

// Heal finishes the changes that crashes cut short. Call it on start and every few
// minutes. It is safe at any time, and reads only the instances that may need it.
func (s *Instances) Heal(ctx context.Context) error {
	marks, err := s.unlaunched.List(ctx, store.Query{})
	faults := []error{err}
	for _, row := range marks {
		in, err := s.load(ctx, row.Value.Instance)
		recorded := err == nil && knows(in, model.RunID(row.Name))
		switch {
		case recorded:
			err = s.advance(ctx, in)
		case errors.Is(err, service.ErrNotFound):
			err = nil
		}
		if err == nil && (recorded || time.Since(row.Value.At.Time()) > markPatience) {
			err = s.unlaunched.Delete(ctx, row.Name, store.Any)
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

// TakeUp has an instance's plan driven, if it has one. Repeating it is harmless.
func (s *Instances) TakeUp(ctx context.Context, name string) error {
	in, err := s.load(ctx, name)
	if err != nil {
		return err
	}
	return s.advance(ctx, in)
}

// advance does what a record calls for: it launches the job, ends that if it is displaced, and folds it in if it has ended.
func (s *Instances) advance(ctx context.Context, in *model.Instance) error {
	job := in.Job
	if job == nil {
		return nil
	}
	// Launching takes up a run whose process has died, and one that is displaced must start no more steps.
	if in.Next != nil {
		if err := s.terminate(ctx, job, "displaced by the plan "+in.Next.Plan); err != nil {
			return err
		}
	}
	id := job.Execution.ID
	run, err := s.runs.Launch(ctx, service.Launch{
		Program: job.Program, Host: job.Host, ID: id, Key: "instance/" + string(id), Digest: string(id), Owner: ownerOf(in),
	})
	switch {
	case errors.Is(err, service.ErrRefused):
		// The home has changed since the job was admitted. A run that it has already is left to end.
		if _, absent := s.runs.Journals().Summaries.Get(ctx, string(id)); !errors.Is(absent, store.ErrNotFound) {
			return absent
		}
		return s.Ended(ctx, neverRan(in, err))
	case err != nil:
		return fmt.Errorf("the plan %s of the instance %s is recorded, and the next change or sweep starts it: %w", job.Execution.Plan, in.Name, err)
	case run.Verdict.Phase.Terminal():
		j, err := s.runs.Journals().Load(ctx, id)
		if err != nil {
			return err
		}
		return s.Ended(ctx, j.State)
	case in.Next != nil:
		return s.terminate(ctx, job, "displaced by the plan "+in.Next.Plan)
	}
	return nil
}

func ownerOf(in *model.Instance) model.Owner {
	return model.Owner{Kind: ownerKind, Name: in.Name, Job: string(in.Job.Execution.ID)}
}

// neverRan stands for the run of a job that cannot be launched.
func neverRan(in *model.Instance, cause error) *model.State {
	verdict := model.Verdict{Phase: model.Error, Reason: model.ReasonCannotStart, Message: cause.Error()}
	return &model.State{
		Submission: model.Submission{ID: in.Job.Execution.ID, Owner: ownerOf(in)},
		Nodes:      []*model.Node{{Kind: model.KindWorkflow, Status: model.Status{Verdict: verdict}}},
	}
}

func (s *Instances) terminate(ctx context.Context, job *model.Job, why string) error {
	run, err := s.runs.Journals().Summaries.Get(ctx, string(job.Execution.ID))
	if err == nil {
		err = s.runs.Terminate(ctx, run.Value.Name, service.Request{Message: why})
	}
	if errors.Is(err, store.ErrNotFound) || service.CallersFault(err) { // it has not begun, or has ended
		return nil
	}
	return err
}

// Ended implements service.Owner. The run stays open until any job that displaced it is launched.
func (s *Instances) Ended(ctx context.Context, state *model.State) error {
	in, err := s.fold(ctx, state)
	if err != nil {
		return err
	}
	return s.advance(ctx, in)
}

// Record implements service.Sequencer. A job that displaced the run is left to TakeUp or Heal.
func (s *Instances) Record(ctx context.Context, state *model.State) error {
	in, err := s.fold(ctx, state)
	if err == nil && in.Job != nil {
		_, err = s.unlaunched.Put(ctx, string(in.Job.Execution.ID), store.Any, mark{in.Name, now().Now})
	}
	return err
}

// Instead implements service.SoleOwner: outside its instance, a run could overlap another plan, and would count for nothing.
func (s *Instances) Instead(owner model.Owner) string {
	return fmt.Sprintf("it is a plan of the instance %[1]s; repeat the stile instance apply, run or delete for %[1]s", owner.Name)
}

// fold returns the instance as it then stands, which is zero if it is gone.
func (s *Instances) fold(ctx context.Context, state *model.State) (*model.Instance, error) {
	row, err := s.records.Update(ctx, state.Submission.Owner.Name, func(in *model.Instance, _ bool) (record.Action, error) {
		if err := readable(in); err != nil {
			return record.Keep, err
		}
		switch changed, gone := lifecycle.Fold(in, state, now()); {
		case gone:
			*in = model.Instance{}
			return record.Remove, nil
		case changed:
			return record.Write, nil
		}
		return record.Keep, nil
	})
	return &row.Value, err
}
