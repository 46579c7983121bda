-- The terms on which a message was sent. A command's text is a slash command.
ALTER TABLE messages ADD COLUMN command INTEGER NOT NULL DEFAULT 0;
ALTER TABLE messages ADD COLUMN notify INTEGER NOT NULL DEFAULT 0;
ALTER TABLE messages ADD COLUMN expires_at INTEGER NOT NULL DEFAULT 0;

CREATE INDEX messages_expiring ON messages (expires_at) WHERE expires_at > 0 AND state = 'queued';

-- How the turn ended. Any end but a failure is told only on request.
ALTER TABLE owed_alerts ADD COLUMN state TEXT NOT NULL DEFAULT 'failed';

-- A report reads only what has ended lately.
CREATE INDEX turns_ended ON turns (ended_at) WHERE ended_at > 0;
CREATE INDEX tasks_ended ON tasks (ended_at) WHERE ended_at > 0;
CREATE INDEX delegations_ended ON delegations (ended_at) WHERE ended_at > 0;
CREATE INDEX workflows_ended ON workflows (ended_at) WHERE ended_at > 0;
CREATE INDEX scheduled_runs_ended ON scheduled_runs (ended_at) WHERE ended_at > 0;
