package server

import (
	"net/http"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/report"
)

// Report returns the route that sums up recent work.
func Report(database *db.DB) Routes {
	return Routes{"GET /report": limited(func(r *http.Request, limit int) (api.Report, error) {
		since, err := time.Parse(time.RFC3339, r.URL.Query().Get("since"))
		if err != nil {
			return api.Report{}, api.Errorf(api.Invalid, "a report needs since, as a time such as 2030-01-02T03:04:05Z")
		}
		return report.Since(database, since, limit)
	})}
}
