-- A slot is one old message. Half of them went to main, the rest to agent0 to agent9.
-- Other work takes every tenth slot or fewer, and ids just after that slot's.
CREATE TEMP TABLE slots (n INTEGER PRIMARY KEY, at INTEGER, agent TEXT);
WITH RECURSIVE counter (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counter LIMIT (SELECT old FROM given))
INSERT INTO slots SELECT n, first + n * ((last - first) / old), iif(n % 2, 'agent' || (n / 2 % 10), 'main') FROM counter, given;
CREATE TEMP TABLE tenths AS SELECT n / 10 AS n, at FROM slots WHERE n % 10 = 0;

INSERT INTO agents (name) SELECT DISTINCT agent FROM slots WHERE n < 20;

INSERT INTO messages (id, agent, key, state, created_at, received_at, settled_at, preview, text, answer)
SELECT at, agent, at, 'answered', at, at, at, substr(text, 1, 80), text, 'Done.' FROM given CROSS JOIN slots;

INSERT INTO turns (agent, id, state, attempt, continuation, landed, awaited, stop, deliveries, losses, continuations, since, ended_at, reason, last_break)
SELECT agent, shown(at), 'answered', 1, 0, 1, 0, '', 1, 0, 0, at, at, '', '{}' FROM slots;

INSERT INTO tool_calls (agent, turn, id, state, started_at, tool, input)
SELECT agent, id, 'toolu_1', 'done', since, 'Bash', 'make test' FROM turns ORDER BY rowid;

-- One is owed for each hundred that are old, and none to main.
INSERT INTO messages (id, agent, key, lane, created_at, preview, text)
SELECT last + n, 'agent' || (n % 10), last + n, 2, last + n, substr(text, 1, 80), text FROM given CROSS JOIN slots WHERE n < old / 100;

INSERT INTO tasks (id, key, state, exit_status, started_at, ended_at, dir, command, output)
SELECT at + 1, at, 'succeeded', 0, at, at, '/', '["make","test"]', CAST(text AS BLOB) FROM given CROSS JOIN tenths;

INSERT INTO delegations (id, key, state, parent, turn, depth, silent, worktree, started_at, ended_at, preview, prompt, answer)
SELECT at + 2, at, 'succeeded', 'main', shown(at), 1, 0, 0, at, at, substr(text, 1, 80), text, 'Done.' FROM given CROSS JOIN tenths WHERE n % 10 = 0;

INSERT INTO results (agent, source, state, settled_at, title, text)
SELECT parent, id, 'answered', ended_at, 'A task succeeded.', answer FROM delegations;

-- Each workflow has ten steps, of which one stands for a stored task.
INSERT INTO workflows (id, key, state, started_at, ended_at, name, dir, starter, kept, plan)
SELECT at + 3, at, 'succeeded', at, at, 'nightly', '/', '{}', '{}', '{}' FROM tenths WHERE n % 10 = 0;

INSERT INTO workflow_steps (workflow, place, version, state, agent, idempotent, final, task, attempts, started_at, ended_at, name)
SELECT id, n, n + 1, 'succeeded', 0, 0, n = 9, iif(n = 0, id - 2, id + 10 + n), 1, started_at, ended_at, 'step' || n
FROM workflows CROSS JOIN slots WHERE n < 10;

-- None is due for a year.
INSERT INTO schedules (id, next, kind, preview, times, starter, kept, work)
SELECT first - 1 - n, 2 * last - first, 'command', 'make test', '{"cron":"@yearly","zone":"UTC"}', '{}', '{}', '{"kind":"command","text":"make test","dir":"/"}'
FROM given CROSS JOIN slots WHERE n < 100;

-- Half of the runs are those of the oldest schedule.
INSERT INTO scheduled_runs (schedule, slot, state, kind, work, started_at, ended_at)
SELECT first - 100 + iif(n % 2, n / 2 % 100, 0), at, 'succeeded', 'command', at + 1, at, at FROM given CROSS JOIN tenths;

INSERT INTO envelopes (message, platform, room, envelope) SELECT at, 'telegram', '1', '{}' FROM tenths;
INSERT INTO inbox (platform, id, taken_at) SELECT 'telegram', at, at FROM tenths;

INSERT INTO remote_messages (id, host, agent, key, place, urgent, state, created_at, received_at, settled_at, text, outcome)
SELECT at + 4, 'far', 'main', at, 1, 0, 'answered', at, at, at, text, 'Done.' FROM given CROSS JOIN tenths WHERE n % 10 = 0;

INSERT INTO remote_taken (host, id, message, state, reason, taken_at) SELECT 'far', shown(at), at, '', '', at FROM tenths WHERE n % 10 = 1;

INSERT INTO boots (started_at) SELECT at FROM tenths WHERE n % 100 = 0;
