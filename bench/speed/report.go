package main

import "fmt"

// report prints a row for each target. docs/reference/performance.md has the first four columns.
func (r results) report() {
	fmt.Println("| Shape | stile | Against | Result | Target | |\n|---|---|---|---|---|---|")
	for _, s := range sideBySide {
		r.asFast(s.label, s.trial, "DBOS", s.trial.by("dbos"), s.overDBOS)
		r.asFast(s.label, s.trial, "Temporal", s.trial.by("temporal"), s.overTemporal)
	}
	r.asLong(sideBySide[0].label, sideBySide[0].trial, "200 bare commits", floor, 1.5)
	r.asLong("1,000 host steps of `true`", host, fmt.Sprintf("`xargs -P %d`", hostParallelism), xargs, 2)
	r.startsSoon()
	r.asFast("20 playbook tasks on 20 hosts", play, "ansible-core", ansible, 20)
	r.asLong("Waking a run of 100,000 nodes", wake, "the whole run", fanOut, 1.0/3)
	r.scales("Fan-out of 100,000", fanOut)
	r.scales("DAG of 10,000 tasks", dag)
}

// asFast wants stile at least so many times as fast as a peer, if that was measured.
func (r results) asFast(label string, t trial, name string, peer trial, target float64) {
	if len(r[peer]) == 0 {
		return
	}
	ratio := r.seconds(peer) / r.seconds(t)
	r.row(label, t, r.against(name, peer), fmt.Sprintf("%.1f times as fast", ratio), fmt.Sprint("at least ", target), ratio >= target)
}

// asLong wants each of a trial's steps to take at most so many times as long as each of another's.
func (r results) asLong(label string, t trial, name string, other trial, target float64) {
	ratio := (r.seconds(t) / float64(t.n)) / (r.seconds(other) / float64(other.n))
	r.row(label, t, r.against(name, other), fmt.Sprintf("%.2f times as long", ratio), fmt.Sprintf("at most %.2g", target), ratio <= target)
}

// startsSoon wants a cached image to add little to the start of a step, if that was measured.
func (r results) startsSoon() {
	const limit = 100
	if len(r[builtin]) == 0 {
		return
	}
	more := 1000 * (r.seconds(builtin) - r.seconds(sandbox)) / float64(builtin.n)
	r.row("20 runs of a step in a cached image", builtin, r.against("the sandbox", sandbox),
		fmt.Sprintf("%.0f ms more for each", more), fmt.Sprint("under ", limit), more < limit)
}

// scales wants a large run to cost about as much for each step as a small one, in bounded memory.
func (r results) scales(label string, t trial) {
	const limit = 256
	r.asLong(label, t, "each step, to a tenth of the size", t.tenth(), 1.3)
	peak := r.megabytes(t)
	r.row(label, t, "peak memory", fmt.Sprintf("%.0f MB", peak), fmt.Sprint("under ", limit), peak < limit)
}

func (r results) against(name string, t trial) string {
	return fmt.Sprintf("%s, %.3f s", name, r.seconds(t))
}

func (r results) row(label string, t trial, against, result, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "**missed**"
	}
	fmt.Printf("| %s | %.3f s | %s | %s | %s | %s |\n", label, r.seconds(t), against, result, target, verdict)
}
