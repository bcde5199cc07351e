package fargate

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/efs/types"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/home/aws/cloud"
	"github.com/stile-workflows/stile/internal/home/aws/stack"
	"github.com/stile-workflows/stile/internal/storage/codec"
	"github.com/stile-workflows/stile/internal/storage/journal"
	"github.com/stile-workflows/stile/internal/storage/store"
)

var errNotAvailable = errors.New("its access point is not available yet")

// accessPoints gives each volume of a run an access point, which shows only that volume's folder.
// Steps can mount the file system in no other way, and cannot list its access points.
type accessPoints struct {
	settings *stack.Settings
	client   *efs.Client
	folders  cloud.VolumeFolders
	runs     *journal.Runs
	// mu has a fan-out wait for its first task's access point.
	mu sync.Mutex
}

func newAccessPoints(settings *stack.Settings, config aws.Config, runs *journal.Runs) *accessPoints {
	return &accessPoints{settings: settings, client: efs.NewFromConfig(config), folders: cloud.NewVolumeFolders(runs.Storage), runs: runs}
}

// find returns the id of the access point to one of a task's volumeClaimTemplates.
// Each try has its own, since those of a run that has ended are deleted.
func (a *accessPoints) find(ctx context.Context, task *model.Task, name string) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	name = codec.Hash([]byte(name))[:16] // A path is short, and takes few characters.
	notes, note := journal.Notes[string](a.runs), journal.NoteName(task.Run, fmt.Sprintf("volume/%d/%s", task.Try, name))
	known, err := notes.Get(ctx, note)
	if !errors.Is(err, store.ErrNotFound) {
		return known.Value, err
	}
	folder, err := a.folders.For(ctx, task)
	if err != nil {
		return "", err
	}
	id, err := a.create(ctx, codec.Hash([]byte(note)), folder.Path()+"/"+name)
	if err != nil {
		return "", err
	}
	known, _, err = notes.Claim(ctx, note, id)
	return known.Value, err
}

// create may be repeated with one token. It fails until the access point can be mounted.
func (a *accessPoints) create(ctx context.Context, token, path string) (string, error) {
	var id *string
	created, err := a.client.CreateAccessPoint(ctx, &efs.CreateAccessPointInput{
		ClientToken: &token, FileSystemId: &a.settings.Fargate.FileSystem,
		RootDirectory: &types.RootDirectory{
			Path:         &path,
			CreationInfo: &types.CreationInfo{OwnerUid: new(int64(0)), OwnerGid: new(int64(0)), Permissions: new("0777")},
		},
		Tags: []types.Tag{{Key: new(stack.OwnerTag), Value: &a.settings.Own}},
	})
	if exists, ok := errors.AsType[*types.AccessPointAlreadyExists](err); ok {
		id = exists.AccessPointId
	} else if err != nil {
		return "", err
	} else {
		id = created.AccessPointId
	}
	found, err := a.client.DescribeAccessPoints(ctx, &efs.DescribeAccessPointsInput{AccessPointId: id})
	if _, unseen := errors.AsType[*types.AccessPointNotFound](err); err != nil && !unseen {
		return "", err
	}
	if err != nil || len(found.AccessPoints) == 0 || found.AccessPoints[0].LifeCycleState != types.LifeCycleStateAvailable {
		return "", errNotAvailable
	}
	return *id, nil
}
