// Command speed compares stile with its peers, side by side, and prints a table.
// Each sample is a new process on a new folder. With -shape it takes one sample.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime/pprof"
)

var (
	shape   = flag.String("shape", "", "take one sample, with its files in the working folder: chain, fanout, runs, dag, wake, host, sandbox, builtin, play, floor, xargs or ansible")
	size    = flag.Int("n", 200, "how many steps, or runs")
	profile = flag.String("cpuprofile", "", "write a profile of the sample to this file")
	peers   = flag.String("peers", "", "the folder of the peers' programs; without it they are left out")
	rounds  = flag.Int("rounds", 5, "how many samples each median is of")
)

func main() {
	flag.Parse()
	run := compare
	if *shape != "" {
		run = takeSample
	}
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "speed:", err)
		os.Exit(1)
	}
}

func takeSample(ctx context.Context) error {
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	took, err := measure(ctx, *shape, *size)
	if err != nil {
		return err
	}
	fmt.Printf("{\"seconds\":%f}\n", took.Seconds())
	return nil
}
