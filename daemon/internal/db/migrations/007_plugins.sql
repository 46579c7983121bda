-- Who listens for what. It outlasts a boot, whose claims end work before the
-- registry is rebuilt.
CREATE TABLE plugin_hooks (
    hook   TEXT NOT NULL CHECK (hook IN ('alert', 'result')),
    plugin TEXT NOT NULL,
    since  INTEGER NOT NULL,
    PRIMARY KEY (hook, plugin)
) STRICT, WITHOUT ROWID;

-- An event is stored with its cause, and removed once its hook has run.
CREATE TABLE plugin_events (
    id     INTEGER PRIMARY KEY,
    plugin TEXT NOT NULL,
    hook   TEXT NOT NULL,
    at     INTEGER NOT NULL,
    -- The task or workflow of a result.
    source INTEGER,
    -- JSON, which output might not survive.
    event  TEXT NOT NULL,
    output BLOB
) STRICT;

CREATE INDEX plugin_events_by_plugin ON plugin_events (plugin);

CREATE TRIGGER plugin_hook_removed AFTER DELETE ON plugin_hooks BEGIN
    DELETE FROM plugin_events WHERE plugin = old.plugin AND hook = old.hook;
END;

-- The alert events that have been queued. Alerts are files, which every boot reads again.
CREATE TABLE plugin_alerts (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- A row put here goes to each plugin that listens for results.
CREATE VIEW plugin_results (source, at, result, output) AS SELECT 0, 0, '', x'' WHERE 0;

CREATE TRIGGER plugin_result_added INSTEAD OF INSERT ON plugin_results BEGIN
    INSERT INTO plugin_events (plugin, hook, at, source, event, output)
    SELECT plugin, hook, new.at, new.source, json_object('result', json(new.result)), substr(CAST(new.output AS BLOB), -65536)
    FROM plugin_hooks WHERE hook = 'result';
END;

CREATE TRIGGER task_heard AFTER UPDATE OF ended_at ON tasks WHEN old.ended_at = 0 AND new.ended_at <> 0 BEGIN
    INSERT INTO plugin_results VALUES (new.id, new.ended_at,
        json_object('kind', 'command', 'state', new.state, 'reason', new.reason, 'exitStatus', new.exit_status), new.output);
END;

CREATE TRIGGER delegation_heard AFTER UPDATE OF ended_at ON delegations WHEN old.ended_at = 0 AND new.ended_at <> 0 BEGIN
    INSERT INTO plugin_results VALUES (new.id, new.ended_at,
        json_object('kind', 'agent', 'state', new.state, 'reason', new.reason, 'parent', new.parent), new.answer);
END;

CREATE TRIGGER workflow_heard AFTER UPDATE OF ended_at ON workflows WHEN old.ended_at = 0 AND new.ended_at <> 0 BEGIN
    INSERT INTO plugin_results VALUES (new.id, new.ended_at,
        json_object('kind', 'workflow', 'state', new.state, 'reason', new.reason, 'name', new.name), new.result);
END;
