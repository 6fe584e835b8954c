package logqueue

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestABlockedLogIsWaitedForOnceAndCatchesUpInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log testbed.Log
		logger := Wrap(Wrap(slog.New(slog.NewTextHandler(&log, nil))).With("target", "a"))
		logger.Info("First")
		testbed.Contains(t, log.String(), "msg=First target=a")

		unblock, began := log.Block(), time.Now()
		for line := range mostWaiting + 6 {
			logger.Info("Next", "line", line)
		}
		if waited := time.Since(began); waited != patience {
			t.Errorf("the callers waited for %s", waited)
		}
		unblock()
		synctest.Wait()
		lines := strings.Split(strings.TrimSpace(log.String()), "\n")[1:]
		for i, line := range lines[:mostWaiting+1] {
			testbed.Contains(t, line+"\n", fmt.Sprintf("line=%d\n", i))
		}
		testbed.Contains(t, lines[mostWaiting+1], "the log was blocked", "lines=5")

		logger.Info("Last")
		testbed.Contains(t, log.String(), "msg=Last")
	})
}
