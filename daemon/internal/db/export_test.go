package db

// Queued counts the jobs that wait for the writer.
func (d *DB) Queued() int { return len(d.jobs) }
