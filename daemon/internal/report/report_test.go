package report

import (
	"slices"
	"testing"

	"go.uber.org/zap"

	"rouse/daemon/internal/db"
	"rouse/daemon/internal/testkit"
)

// A query plan shows the same for either bound, so this reads the byte code.
func TestQueriesSeekToTheStartOfThePeriod(t *testing.T) {
	d, _ := testkit.DB(t, zap.NewNop(), db.Options{})
	for _, query := range []string{runs, workflows, commands, delegations, messages} {
		opcodes := testkit.Call(db.Read(d, func(q db.Querier) ([]string, error) {
			return db.All(q, func(opcode *string) []any {
				var rest any
				return []any{&rest, opcode, &rest, &rest, &rest, &rest, &rest, &rest}
			}, "EXPLAIN "+query, 1)
		})).OK(t)
		if slices.Contains(opcodes, "SeekGT") || !slices.Contains(opcodes, "SeekGE") {
			t.Errorf("this starts from the oldest row:\n%s", query)
		}
	}
}
