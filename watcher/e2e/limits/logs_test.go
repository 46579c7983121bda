package limits

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
)

const logPart = 10 * miB

// parts returns the files of a log, oldest first, once there are that many.
func (w world) parts(log string, count int) (paths []string, sizes []int64) {
	w.t.Helper()
	w.Await(fmt.Sprint(log, " has ", count, " parts"), func() bool {
		paths, _ = filepath.Glob(strings.TrimSuffix(log, ".log") + "*.log")
		return len(paths) == count
	})
	for _, path := range paths {
		info, err := os.Stat(path)
		w.Must(err)
		sizes = append(sizes, info.Size())
	}
	return paths, sizes
}

func TestPluginsLogRotatesAt10MiBAndKeepsFiveParts(t *testing.T) {
	// The hook never ends, so no time limit applies to the reading of its output.
	w := onResult(t, `for step in 1 2 3; do
  until size=$(cat ../../../size$step 2>/dev/null) && [ "$size" ]; do sleep 0.05; done
  head -c $((size - 1)) /dev/zero; printf $step
done; exec sleep 3600`)
	w.Rouse("task", "run", "--", "true")
	log, step := w.Home.Path("log", "plugins", "big.log"), 0
	write := func(size int) {
		step++
		w.Write(w.Path(fmt.Sprint("size", step)), fmt.Sprint(size))
		w.Await("the log has the last byte", func() bool { return strings.HasSuffix(rig.Read(log), fmt.Sprint(step)) })
	}
	write(logPart)
	_, sizes := w.parts(log, 1)
	equal(t, "the size of a full log", sizes[0], logPart)
	write(1)
	_, sizes = w.parts(log, 2)
	equal(t, "the sizes after one more byte", [2]int64(sizes), [2]int64{logPart, 1})
	write(10 * logPart)
	_, sizes = w.parts(log, 5)
	for _, size := range sizes[:4] {
		equal(t, fmt.Sprint("whether a part of ", size, " bytes is about full"), size <= logPart && size > logPart-miB, true)
	}
	w.stillWorks()
}

func TestOwnLogsRotateAndSayHowFarBackTheyReach(t *testing.T) {
	w := shell(t, usual)
	programs := []home.Program{home.Daemon, home.Watcher}
	day := func(n int) time.Time { return time.Date(2020, 1, n, 0, 0, 0, 0, time.UTC) }
	part := func(n int) string {
		line := fmt.Sprintf("%-1023s\n", fmt.Sprintf(`{"level":"info","time":%q,"msg":"day %d"}`, day(n).Format(time.RFC3339), n))
		return strings.Repeat(line, logPart/len(line))
	}
	for _, program := range programs {
		log := w.Home.LogFile(program)
		for n := 1; n < 5; n++ {
			w.Write(strings.TrimSuffix(log, ".log")+day(n).Format("-2006-01-02T15-04-05.000.log"), part(n))
		}
		w.Write(log, part(5))
	}
	w.up().stillWorks()
	for _, program := range programs {
		paths, sizes := w.parts(w.Home.LogFile(program), 5)
		for i, path := range paths[:4] {
			equal(t, "whether "+path+" is whole", rig.Read(path) == part(i+2), true)
		}
		equal(t, "whether "+string(program)+" began a new part", sizes[4] < miB, true)
	}
	for since, outrun := range map[time.Time]bool{day(1): true, day(2): false} {
		result := w.Try("events", "--no-follow", "--since", since.Format(time.RFC3339))
		equal(t, "whether the start is among the events", strings.Contains(w.Output(result), "daemon.started"), true)
		equal(t, fmt.Sprint("whether events since ", since, " are called incomplete"), strings.Contains(result.Stderr, "no longer reach"), outrun)
	}
}
