// Package kubectl performs the steps that act on a Kubernetes cluster: resource
// templates, and the tasks of KUDO packages. It does so by calling kubectl.
package kubectl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/texts"
)

// Runner runs a program to its end, and returns its exit code. An error means that it did not start. stdin may be nil.
type Runner func(ctx context.Context, argv []string, stdin *os.File, stdout, stderr io.Writer) (int, error)

// Step is one attempt at a pod that has a Kube.
type Step struct {
	Task    *model.Task
	Cluster model.Cluster
	Run     Runner
	// Dir is a private folder. Inputs and outputs are below it, even those with absolute paths.
	Dir            string
	Stdout, Stderr io.Writer
}

// StepError is why a step failed.
type StepError struct {
	// Code is kubectl's exit code, or model.KubeFinalCode.
	Code    int
	Message string
}

func (f *StepError) Error() string { return f.Message }

// final is a failure that another try would not mend.
func final(format string, args ...any) error {
	return &StepError{Code: model.KubeFinalCode, Message: fmt.Sprintf(format, args...)}
}

// Perform does what the step's Kube says. An error that is no StepError is the Runner's or the disk's.
func Perform(ctx context.Context, step Step) error {
	c, action := &client{Step: step, command: step.Cluster.Command}, step.Task.Action.Pod.Kube
	if len(c.command) == 0 {
		return final("the run names no cluster; submit it again with --kubectl, or give the stack the property cluster")
	}
	if action.Install != nil {
		return c.install(ctx, action.Install)
	}
	_, err := c.connect(ctx, false)
	switch {
	case err != nil:
	case action.Collect != "":
		err = c.collect(ctx, action.Collect)
	default:
		err = c.resource(ctx, action.Resource)
	}
	if errors.As(err, new(*StepError)) { // as in Argo, whatever kubectl's own code
		return final("%v", err)
	}
	return err
}

// client calls kubectl for a step.
type client struct {
	Step
	command []string
}

// Locate returns the place of an input or an output below a step's Dir.
func Locate(dir, path string) string { return filepath.Join(dir, filepath.Join("/", path)) }

// output leaves a value as a process would.
func (c *client) output(path, value string) error {
	return os.WriteFile(Locate(c.Dir, path), []byte(value+"\n"), 0o600)
}

func (c *client) logf(format string, args ...any) { fmt.Fprintf(c.Stdout, format+"\n", args...) }

// file holds a text for kubectl to read. The caller closes it.
func (c *client) file(text string) (*os.File, error) {
	path := filepath.Join(c.Dir, ".manifest")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return nil, err
	}
	return os.Open(path)
}

const maxMessageBytes = 1000

// call runs kubectl once, with any input on its stdin. It returns what that printed, and logs nothing.
func (c *client) call(ctx context.Context, input string, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	err := c.stream(ctx, input, &stdout, io.Discard, args)
	return stdout.Bytes(), err
}

// show is call, with all that kubectl prints going to the log.
func (c *client) show(ctx context.Context, input string, args ...string) error {
	return c.stream(ctx, input, c.Stdout, c.Stderr, args)
}

func (c *client) stream(ctx context.Context, input string, stdout, stderr io.Writer, args []string) (err error) {
	var stdin *os.File
	if input != "" {
		if stdin, err = c.file(input); err != nil {
			return err
		}
		defer stdin.Close()
	}
	var complaint strings.Builder
	code, err := c.Run(ctx, slices.Concat(c.command, args), stdin, stdout, io.MultiWriter(stderr, &complaint))
	if err != nil || code == 0 {
		return err
	}
	return &StepError{Code: code, Message: explain(complaint.String(), code)}
}

// chatter matches the lines of kubectl's own log, and its warnings.
var chatter = regexp.MustCompile(`(?m)^([IWE]\d{4} |Warning:).*\n`)

func explain(stderr string, code int) string {
	if text := strings.Join(strings.Fields(chatter.ReplaceAllString(stderr, "")), " "); text != "" {
		return texts.Excerpt(text, maxMessageBytes)
	}
	return fmt.Sprintf("kubectl ended with exit code %d", code)
}

// says reports whether kubectl failed with these words. It has no other way to tell its faults apart.
func says(err error, words ...string) bool {
	failure, ok := errors.AsType[*StepError](err)
	return ok && slices.ContainsFunc(words, func(w string) bool { return strings.Contains(failure.Message, w) })
}

func isTransient(err error) bool {
	return says(err, "connection refused", "was refused", "connection reset", "i/o timeout", "TLS handshake timeout",
		"unexpected EOF", "connection lost", "(TooManyRequests)", "(ServiceUnavailable)", "(Timeout)", "(ServerTimeout)",
		"currently unable to handle", "etcdserver:")
}

// persist repeats a call while the cluster is out of reach, for up to so long.
func (c *client) persist(ctx context.Context, patience time.Duration, call func() ([]byte, error)) (out []byte, err error) {
	start := time.Now()
	err = poll(ctx, func() (_ bool, err error) {
		out, err = call()
		if !isTransient(err) || time.Since(start) > patience {
			return true, err
		}
		c.logf("trying again: %v", err)
		return false, nil
	})
	return out, err
}

// poll calls done until it is, it fails, or ctx ends.
func poll(ctx context.Context, done func() (bool, error)) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, MaxInterval: 5 * time.Second, Multiplier: 1.5}
	_, err := backoff.Retry(ctx, func() (bool, error) {
		finished, err := done()
		if finished || err != nil {
			return finished, backoff.Permanent(err)
		}
		return false, errors.New("not yet")
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}
