package fargate

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/codec"
	"github.com/stile-workflows/stile/internal/storage/record"
)

const (
	// maxDefinitions is how many stay registered. Beyond it, the least recently used is retired.
	maxDefinitions = 100
	// usePrecision spares most launches a write.
	usePrecision = 10 * time.Minute
	listName     = "all"
)

// registry registers each task definition once. ECS would make a new revision
// of the same content every time, so one record lists those that there are.
type registry struct {
	client *ecs.Client
	list   record.Table[[]registered]
	// mu has a fan-out wait for its first task's registration.
	mu sync.Mutex
}

type registered struct {
	Hash   string        `cbor:"1,keyasint"`
	ARN    string        `cbor:"2,keyasint"`
	UsedAt model.Instant `cbor:"3,keyasint"`
}

func newRegistry(client *ecs.Client, storage record.Storage) *registry {
	return &registry{client: client, list: record.NewTable[[]registered](storage, "task-definitions")}
}

// find returns the ARN of a definition.
func (d *registry) find(ctx context.Context, definition *ecs.RegisterTaskDefinitionInput) (string, error) {
	content, err := json.Marshal(definition)
	if err != nil {
		return "", err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	wanted := registered{Hash: codec.Hash(content), UsedAt: model.At(time.Now())}
	if arn, err := d.use(ctx, wanted); arn != "" || err != nil {
		return arn, err
	}
	// A family takes a million revisions in all its life, and each run with a volume needs some.
	spread := *definition
	spread.Family = new(*definition.Family + "-" + wanted.Hash[:4])
	out, err := d.client.RegisterTaskDefinition(ctx, &spread)
	if err != nil {
		return "", err
	}
	wanted.ARN = *out.TaskDefinition.TaskDefinitionArn
	arn, err := d.use(ctx, wanted)
	if arn != wanted.ARN { // Another worker was first, or the list is out of reach.
		d.retire(ctx, wanted.ARN)
	}
	return arn, err
}

// use returns the ARN that is listed for a hash. Where none is, it lists the one given, if any.
func (d *registry) use(ctx context.Context, wanted registered) (arn string, err error) {
	var evicted []string
	row, err := d.list.Update(ctx, listName, func(list *[]registered, _ bool) (record.Action, error) {
		switch i := slices.IndexFunc(*list, func(r registered) bool { return r.Hash == wanted.Hash }); {
		case i >= 0 && wanted.UsedAt.Sub((*list)[i].UsedAt) > usePrecision:
			arn, (*list)[i].UsedAt = (*list)[i].ARN, wanted.UsedAt
			return record.Write, nil
		case i >= 0:
			arn = (*list)[i].ARN
			return record.Keep, nil
		case wanted.ARN == "":
			arn = ""
			return record.Keep, nil
		}
		arn, *list = wanted.ARN, append([]registered{wanted}, *list...)
		slices.SortStableFunc(*list, func(a, b registered) int { return cmp.Compare(b.UsedAt, a.UsedAt) })
		if len(*list) > maxDefinitions {
			evicted, *list = append(evicted, (*list)[maxDefinitions].ARN), (*list)[:maxDefinitions]
		}
		return record.Write, nil
	})
	if err != nil {
		return "", err
	}
	for _, old := range slices.Compact(evicted) {
		if !slices.ContainsFunc(row.Value, func(r registered) bool { return r.ARN == old }) {
			d.retire(ctx, old)
		}
	}
	return arn, nil
}

// forget has a definition that ECS no longer accepts registered anew.
func (d *registry) forget(ctx context.Context, arn string) error {
	_, err := d.list.Update(ctx, listName, func(list *[]registered, _ bool) (record.Action, error) {
		*list = slices.DeleteFunc(*list, func(r registered) bool { return r.ARN == arn })
		return record.Write, nil
	})
	return err
}

// retire harms no task that runs. One that is left behind costs nothing.
func (d *registry) retire(ctx context.Context, arn string) {
	_, err := d.client.DeregisterTaskDefinition(ctx, &ecs.DeregisterTaskDefinitionInput{TaskDefinition: &arn})
	if err == nil {
		_, err = d.client.DeleteTaskDefinitions(ctx, &ecs.DeleteTaskDefinitionsInput{TaskDefinitions: []string{arn}})
	}
	if err != nil {
		slog.WarnContext(ctx, "a task definition was not removed", "definition", arn, "error", err)
	}
}
