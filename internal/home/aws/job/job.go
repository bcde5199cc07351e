// Package job is how stile deals with those who run users' code: runners, and
// agents on Fargate. They reach neither the table nor the bucket, so each is
// lent the blobs and the secrets of one attempt.
package job

import (
	"fmt"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/storage/blob"
)

// MaxInlineBytes is how large an encoded job or result may be and, in base64, still fit a payload of 6 MB beside the secrets.
const MaxInlineBytes = 4_000_000

// Request is a runner's input.
type Request struct {
	// Job is in the codec's format, which carries a version. One that is too large is at JobURL instead.
	Job    []byte `json:"job,omitempty"`
	JobURL string `json:"jobURL,omitempty"`
	// Key seals the job and the result, which may go through blobs. It opens nothing of another attempt.
	Key []byte `json:"key,omitempty"`
	// Secrets are outside the Job, so that they never reach a blob.
	Secrets secret.Static `json:"secrets,omitempty"`
	// Role, if set, is what the step acts as in place of the runner's.
	Role *Credentials `json:"role,omitempty"`
}

// Credentials are those of a session with a role.
type Credentials struct {
	AccessKeyID     string `json:"accessKeyID"`
	SecretAccessKey string `json:"secretAccessKey"`
	SessionToken    string `json:"sessionToken"`
}

// Job is a task, with all the access to stile's bucket that it gets.
type Job struct {
	Task model.Task `json:"task"`
	// Get and Put map keys to presigned URLs.
	Get map[string]string `json:"get"`
	Put map[string]string `json:"put"`
	// Post maps prefixes to the forms that store any key under them.
	Post map[string]blob.Form `json:"post,omitempty"`
	// ArtifactKey is for a task with an artifact under a key that all runs share, which may be sealed.
	ArtifactKey []byte `json:"artifactKey,omitempty"`
	// EndBy is when the caller stops waiting.
	EndBy model.Instant `json:"endBy"`
}

// Reply is a runner's answer.
type Reply struct {
	// Result is in the codec's format. It is empty if it was too large, and is at ResultKey.
	Result []byte `json:"result,omitempty"`
}

// jobKey is where a Job goes that is too large for a Request.
func jobKey(task *model.Task) string { return task.BlobPrefix() + "job" }

// ResultKey is where a result goes that is too large for a Reply.
func ResultKey(task *model.Task) string { return task.BlobPrefix() + "result" }

// logKey is where a log goes that is too large for the journal.
func logKey(task *model.Task) string { return task.BlobPrefix() + "log" }

// Fault is the result of an attempt that ends as Error.
func Fault(reason model.Reason, format string, args ...any) model.Result {
	return model.Result{Verdict: model.Verdict{Phase: model.Error, Reason: reason, Message: fmt.Sprintf(format, args...)}}
}
