// Bench measures probode, and prints the tables of docs/performance.md.
//
//	go run ./internal/bench [-match regexp] [section ...]
//
// With no section it runs all but the studies, which take up to an hour.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
)

// sections holds the benchmarks by name. Each file adds its own.
var sections = map[string]func(){}

// studies are the sections that run only when named.
var studies = map[string]func(){}

// match selects the rows of a section by their names.
var match = regexp.MustCompile("")

func main() {
	log.SetFlags(0)
	flag.Func("match", "run only the rows whose name matches this `regexp`", func(pattern string) (err error) {
		match, err = regexp.Compile(pattern)
		return err
	})
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	flag.Parse()

	names := flag.Args()
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(sections))
	}
	maps.Copy(sections, studies)
	for _, name := range names {
		if sections[name] == nil {
			log.Fatalf("there is no section %q, only %v", name, slices.Sorted(maps.Keys(sections)))
		}
	}
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	fmt.Printf("%s %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, name := range names {
		fmt.Printf("\n## %s\n\n", name)
		sections[name]()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
