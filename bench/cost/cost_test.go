package cost

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/home/aws/cloud"
	"github.com/stile-workflows/stile/internal/home/aws/machine"
	"github.com/stile-workflows/stile/internal/home/aws/sweep"
	"github.com/stile-workflows/stile/internal/storage/store"
	"github.com/stile-workflows/stile/internal/testkit/emulator"
)

// shape is a row of the report.
type shape struct {
	name string
	used usage
	// steps is 0 where the price is that of the whole, and not for a million steps.
	steps int
	// inSequence is how many of the steps follow one another.
	inSequence int
	// target is in dollars.
	target float64
}

func BenchmarkCost(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("it reads the functions' CPU time from /proc")
	}
	a := newAccount(b)
	oneSweep := a.sweep()
	idle := a.idleMonth(oneSweep)
	shapes := []shape{
		{name: "Chain of 100", used: a.run(chain(100), 100), steps: 100, inSequence: 100, target: 2.5},
		{name: "Fan-out of 1,000", used: a.run(fanOut(1000), 1000), steps: 1000, inSequence: 1, target: 1},
		{name: "5 steps", used: a.run(chain(5), 5), steps: 5, inSequence: 5, target: 25},
		{name: "Parked for a day", used: a.parkedDay(oneSweep), target: 0.01},
		{name: "Idle for a month", used: idle, target: 1},
	}
	fmt.Printf("\nPrices of %s. %d cores, with a load of %s.\n", pricesOf, runtime.NumCPU(), strings.Fields(string(a.read("/proc/loadavg")))[0])
	printTargets(shapes)
	printUsage(shapes)
	a.printFunctions()
}

func chain(length int) string {
	var stages []string
	for i := range length {
		stages = append(stages, fmt.Sprintf(`[{"name": "s%d", "template": "step"}]`, i))
	}
	return "[" + strings.Join(stages, ",") + "]"
}

func fanOut(width int) string {
	return fmt.Sprintf(`[[{"name": "s", "template": "step", "withSequence": {"count": "%d"}}]]`, width)
}

func workflow(steps string) string {
	return `{"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": {"generateName": "cost-"}, "spec": {"entrypoint": "main", "templates": [
		{"name": "main", "steps": ` + steps + `},
		{"name": "step", "lambda": {"function": "step", "payload": {"order": 42}}},
		{"name": "wait", "suspend": {}}]}}`
}

// run measures a run from its submission to its end, and checks that it called the steps' function so often.
func (a *account) run(steps string, want int) usage {
	return a.cheapest(func() {
		before, calls := len(a.cloud.Calls()), 0
		a.post("/v1/runs", workflow(steps))
		a.awaitSuccess()
		for _, call := range a.cloud.Calls()[before:] {
			if strings.HasSuffix(call.Resource, ":function:step") {
				calls++
			}
		}
		if calls != want {
			a.Fatalf("the run made %d calls, want %d", calls, want)
		}
	})
}

func (a *account) sweep() usage {
	return a.cheapest(func() {
		_, err := emulator.Invoke[sweep.Report](a.cloud, "Sweep", struct{}{})
		a.check(err)
	})
}

// parkedDay is a run that waits for an approval, with the turns that end its
// parks, and what it adds to each sweep. A wake-up with no event stands for a park's timeout.
func (a *account) parkedDay(idleSweep usage) usage {
	begun := a.measure(func() {
		a.untilParked(func() { a.post("/v1/runs", workflow(`[[{"name": "w", "template": "wait"}]]`)) })
	})
	home := cloud.New(a.settings, a.cloud.Config())
	open, err := home.Runs.Open.List(a.Context(), store.Query{})
	a.check(err)
	id := model.RunID(open[0].Name)
	turn := a.cheapest(func() { a.untilParked(func() { a.check(home.Wake(a.Context(), id)) }) })
	// A sweep looks at a run's execution only once the run has been open for a while.
	open[0].Value.At = model.At(time.Now().Add(-time.Hour))
	_, err = home.Runs.Open.Put(a.Context(), open[0].Name, open[0].Version, open[0].Value)
	a.check(err)
	added := a.sweep().plus(-1, idleSweep)
	for item := range added {
		added[item] = max(added[item], 0)
	}
	summary, err := home.Runs.Summaries.Get(a.Context(), string(id))
	a.check(err)
	ended := a.measure(func() {
		a.post("/v1/runs/"+summary.Value.Name+"/approve", "{}")
		a.awaitSuccess()
	})
	const day = 24 * time.Hour
	return begun.plus(float64(day/machine.MaxPark), turn).plus(float64(day/sweep.Interval), added).plus(1, ended)
}

// idleMonth comes before any run, when the log has only the metrics that idle sweeps publish.
func (a *account) idleMonth(oneSweep usage) usage {
	standing := usage{
		alarmMonths: a.resources("AWS::CloudWatch::Alarm"),
		queuePolls:  a.resources("AWS::Lambda::EventSourceMapping") * pollsPerHour * hoursPerMonth,
		// Each embedded metric is declared by its Name, once in each round.
		metricMonths: float64(strings.Count(a.cloud.Logs("Sweep"), `"Name":`)) / rounds,
	}
	return standing.plus(hoursPerMonth*float64(time.Hour/sweep.Interval), oneSweep)
}
