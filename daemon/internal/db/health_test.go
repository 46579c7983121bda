package db_test

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"go.uber.org/zap"

	"rouse/daemon/internal/db"
	"rouse/daemon/internal/testkit"
)

func TestACheckFindsDamageThatAppearedUnderARunningDaemon(t *testing.T) {
	d, path := testkit.DB(t, zap.NewNop(), db.Options{})
	// This moves the WAL into the file.
	testkit.Check(t, d.Shrink(t.Context()))
	testkit.Equal(t, "damage", testkit.Call(d.Check(t.Context())).OK(t).Damage, "")

	file := testkit.Call(os.OpenFile(path, os.O_WRONLY, 0)).OK(t)
	_, err := file.WriteAt(bytes.Repeat([]byte{0xff}, 4096), 3*4096)
	testkit.Check(t, errors.Join(err, file.Close()))
	testkit.Equal(t, "damaged", testkit.Call(d.Check(t.Context())).OK(t).Damage != "", true)
}
