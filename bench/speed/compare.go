package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
)

// trial is one engine on one shape. A peer of "" is stile, or a floor.
type trial struct {
	peer, shape string
	n           int
}

// sample is what one process printed, and its peak memory.
type sample struct {
	Seconds   float64
	megabytes float64
}

// results has the samples of each trial.
type results map[trial][]sample

// sideBySide has the shapes that the peers run too, and how many times as fast stile is to be.
var sideBySide = []struct {
	label                  string
	trial                  trial
	overDBOS, overTemporal float64
}{
	{"Chain of 200", trial{"", "chain", 200}, 1.5, 30},
	{"Fan-out of 1,000", trial{"", "fanout", 1000}, 10, 50},
	{"200 runs of 5 steps", trial{"", "runs", 200}, 5, 50},
}

var (
	floor, xargs, host = trial{"", "floor", 200}, trial{"", "xargs", 1000}, trial{"", "host", 1000}
	sandbox, builtin   = trial{"", "sandbox", 20}, trial{"", "builtin", 20}
	play, ansible      = trial{"", "play", 20}, trial{"", "ansible", 20}
	fanOut, wake, dag  = trial{"", "fanout", 100_000}, trial{"", "wake", 100_000}, trial{"", "dag", 10_000}
)

func (t trial) by(peer string) trial { return trial{peer, t.shape, t.n} }
func (t trial) tenth() trial         { return trial{t.peer, t.shape, t.n / 10} }

// compare interleaves the trials, so that a slow moment of the machine favours none.
func compare(ctx context.Context) error {
	// The trials of a sitting share a folder: wake loads the run that fanOut left.
	sittings := [][]trial{{floor}, {xargs}, {host}, {fanOut.tenth()}, {fanOut, wake}, {dag.tenth()}, {dag}, {play}}
	if canRunImages(ctx) {
		sittings = append(sittings, []trial{sandbox}, []trial{builtin})
	}
	for _, row := range sideBySide {
		sittings = append(sittings, []trial{row.trial})
		if *peers != "" {
			sittings = append(sittings, []trial{row.trial.by("dbos")}, []trial{row.trial.by("temporal")})
		}
	}
	all := results{}
	for round := range *rounds {
		fmt.Fprintf(os.Stderr, "round %d of %d\n", round+1, *rounds)
		for _, sitting := range sittings {
			if err := all.take(ctx, sitting); err != nil {
				return err
			}
		}
	}
	if *peers != "" { // once, since it takes minutes
		if err := all.take(ctx, []trial{ansible}); err != nil {
			return err
		}
	}
	all.report()
	return nil
}

// take samples the trials of a sitting one after another, in one new folder.
func (r results) take(ctx context.Context, sitting []trial) error {
	dir, err := os.MkdirTemp("", "stile-speed-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, t := range sitting {
		s, err := t.sample(ctx, dir)
		if err != nil {
			return err
		}
		r[t] = append(r[t], s)
	}
	return nil
}

// sample runs a trial in a new process.
func (t trial) sample(ctx context.Context, dir string) (s sample, err error) {
	program, err := os.Executable()
	if t.peer != "" {
		program, err = filepath.Abs(filepath.Join(*peers, t.peer))
	}
	if err != nil {
		return s, err
	}
	var complaints bytes.Buffer
	command := exec.CommandContext(ctx, program, "-shape", t.shape, "-n", strconv.Itoa(t.n))
	command.Dir, command.Stderr = dir, &complaints
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &s)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w\n%s", command, err, &complaints)
	}
	peak := float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" { // which alone counts bytes
		peak *= 1024
	}
	s.megabytes = peak / 1e6
	return s, nil
}

// seconds is the median of a trial's samples.
func (r results) seconds(t trial) float64 {
	var seconds []float64
	for _, s := range r[t] {
		seconds = append(seconds, s.Seconds)
	}
	slices.Sort(seconds)
	return seconds[len(seconds)/2]
}

// megabytes is the most memory that any of them had.
func (r results) megabytes(t trial) (peak float64) {
	for _, s := range r[t] {
		peak = max(peak, s.megabytes)
	}
	return peak
}
