-- A line is one group's models for one task. Groups share nothing unless their settings say so.
CREATE TABLE lines (
    id bigserial PRIMARY KEY,
    group_name text NOT NULL,
    task text NOT NULL,
    settings jsonb NOT NULL DEFAULT '{}', -- only those that differ from the defaults
    current_release bigint,
    UNIQUE (group_name, task)
);

-- Access. Only hashes of secrets are stored.

CREATE TABLE tokens (
    id bigserial PRIMARY KEY,
    name text NOT NULL,
    role text NOT NULL CHECK (role IN ('viewer', 'operator', 'admin')),
    hash text NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);

CREATE TABLE invitations (
    hash text PRIMARY KEY,
    line_id bigint NOT NULL REFERENCES lines,
    cell text NOT NULL,
    role text NOT NULL,
    runs_model boolean NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE audit (
    id bigserial PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    actor text NOT NULL,
    action text NOT NULL,
    detail jsonb
);

CREATE INDEX ON audit (actor, id);
CREATE INDEX ON audit (action, id);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'what is written in % never changes', TG_TABLE_NAME;
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE FUNCTION refuse_change();

-- The registry.

CREATE TABLE bundles (
    hash text PRIMARY KEY,
    generation bigint NOT NULL, -- of the key that signed it
    manifest jsonb NOT NULL,
    body bytea NOT NULL
);

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON bundles EXECUTE FUNCTION refuse_change();

CREATE TABLE jobs (
    id bigserial PRIMARY KEY,
    line_id bigint NOT NULL REFERENCES lines,
    state text NOT NULL DEFAULT 'queued'
        CHECK (state IN ('queued', 'running', 'waiting', 'published', 'rejected', 'failed', 'cancelled', 'parked')),
    requested_by text NOT NULL,
    settings jsonb NOT NULL DEFAULT '[]',
    attempt int NOT NULL DEFAULT 0, -- only ever rises, so it also fences off a trainer that lost its lease
    crashes int NOT NULL DEFAULT 0,
    lease_until timestamptz,
    stage text,
    progress real,
    reason text,
    report jsonb,
    created_at timestamptz NOT NULL DEFAULT now(),
    ended_at timestamptz
);

CREATE UNIQUE INDEX one_open_job ON jobs (line_id) WHERE state IN ('queued', 'running', 'waiting');
CREATE INDEX ON jobs (line_id, id);

CREATE TABLE releases (
    id bigserial PRIMARY KEY,
    line_id bigint NOT NULL REFERENCES lines,
    bundle text NOT NULL REFERENCES bundles,
    parent bigint REFERENCES releases,
    job_id bigint UNIQUE REFERENCES jobs,
    requested_by text NOT NULL,
    champions jsonb NOT NULL, -- by condition, the bundle among this release and its forebears that scored best
    created_at timestamptz NOT NULL DEFAULT now(),
    withdrawn_at timestamptz,
    withdrawn_reason text,
    UNIQUE (line_id, bundle)
);

CREATE TRIGGER append_only BEFORE UPDATE OF line_id, bundle, parent, job_id, requested_by, champions, created_at
    OR DELETE OR TRUNCATE ON releases EXECUTE FUNCTION refuse_change();

ALTER TABLE lines ADD FOREIGN KEY (current_release) REFERENCES releases;

-- The fleet: what each agent is told, beside what it reports.

CREATE TABLE agents (
    id bigserial PRIMARY KEY,
    line_id bigint NOT NULL REFERENCES lines,
    cell text NOT NULL,
    role text NOT NULL,
    runs_model boolean NOT NULL,
    token_hash text NOT NULL UNIQUE,
    enrolled_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz,

    assignment bigint NOT NULL DEFAULT 0,
    assigned_at timestamptz,
    active_release bigint REFERENCES releases,
    shadow_release bigint REFERENCES releases,
    force boolean NOT NULL DEFAULT false,

    seen_at timestamptz,
    status jsonb NOT NULL DEFAULT '{}',
    boots bigint[] NOT NULL DEFAULT '{}', -- the latest first
    boot_returns int NOT NULL DEFAULT 0, -- how often an earlier one has reported again
    booted_at timestamptz,
    cloned_at timestamptz
) WITH (fillfactor = 50);

CREATE UNIQUE INDEX one_agent_a_role ON agents (line_id, cell, role) WHERE revoked_at IS NULL;

-- Every request starts here. As a function, its plan is kept. `place` counts the hashes from 1.
CREATE FUNCTION identify(hashes text[])
RETURNS TABLE (place int, caller_role text, caller_name text, agent_id bigint, caller_task text, stream text)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY SELECT given.place::int, caller.* FROM unnest(hashes) WITH ORDINALITY given (secret, place), LATERAL (
        SELECT 'agent', a.cell || '/' || a.role, a.id, l.task, a.role FROM agents a JOIN lines l ON l.id = a.line_id
        WHERE a.token_hash = secret AND a.revoked_at IS NULL
        UNION ALL
        SELECT role, name, 0, '', '' FROM tokens WHERE hash = secret AND revoked_at IS NULL
        UNION ALL
        SELECT 'invited', cell || '/' || role, 0, '', '' FROM invitations WHERE hash = secret AND expires_at > now()
        LIMIT 1) caller;
END $$;

-- One return of an earlier boot may be a killed agent's last request, overtaken on its way; more are a clone.
-- A status is sent every second, so its commit need not wait for the disk.
CREATE FUNCTION report(agent bigint, given jsonb, boot bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL synchronous_commit = off;
    UPDATE agents SET seen_at = now(), status = given, boots = boot || (array_remove(boots, boot))[:15],
        boot_returns = CASE WHEN boot = ANY (boots) THEN boot_returns + (boot <> boots[1])::int ELSE 0 END,
        booted_at = CASE WHEN boot = ANY (boots) THEN booted_at ELSE now() END,
        cloned_at = coalesce(cloned_at, CASE WHEN boot = ANY (boots[2:])
            AND (boot_returns >= 2 OR status -> 'stopping' = 'true') THEN now() END)
    WHERE id = agent;
END $$;

CREATE TABLE pins (
    line_id bigint REFERENCES lines,
    cell text,
    release_id bigint NOT NULL REFERENCES releases,
    PRIMARY KEY (line_id, cell)
);

CREATE TABLE rollouts (
    id bigserial PRIMARY KEY,
    line_id bigint NOT NULL REFERENCES lines,
    release_id bigint NOT NULL REFERENCES releases,
    from_release bigint REFERENCES releases,
    stage text NOT NULL,
    wave int NOT NULL DEFAULT 0,
    paused boolean NOT NULL DEFAULT false,
    approved boolean NOT NULL DEFAULT false,
    reason text,
    evidence jsonb,
    created_at timestamptz NOT NULL DEFAULT now(),
    stage_at timestamptz NOT NULL DEFAULT now(),
    watched_at timestamptz NOT NULL DEFAULT now(),
    watched_since timestamptz NOT NULL DEFAULT now(), -- without a break: silence before it may be the server's
    ended_at timestamptz
);

CREATE INDEX ON rollouts (line_id, id);
CREATE INDEX ON rollouts (release_id);
CREATE UNIQUE INDEX one_open_rollout ON rollouts (line_id) WHERE ended_at IS NULL;

-- The agents that a candidate has been given to drive. The canary is wave 1.
CREATE TABLE rollout_members (
    rollout_id bigint REFERENCES rollouts,
    agent_id bigint REFERENCES agents,
    wave int NOT NULL,
    PRIMARY KEY (rollout_id, agent_id)
);

-- Brings a line's assignments into step with its release, rollout and pins. Numbers follow the clock and
-- what the agent has reported, so that they still rise after an older backup has been restored.
CREATE FUNCTION assign(line bigint, forced boolean DEFAULT false) RETURNS bigint LANGUAGE sql AS $$
    SELECT FROM lines WHERE id = line FOR NO KEY UPDATE;
    WITH wanted AS (
        SELECT a.id,
               coalesce(p.release_id, CASE WHEN m.wave IS NOT NULL THEN r.release_id END, l.current_release) AS active,
               CASE WHEN p.release_id IS NOT NULL OR r.stage = 'finishing' THEN NULL
                    WHEN m.wave IS NOT NULL THEN r.from_release ELSE r.release_id END AS shadow
        FROM agents a
        JOIN lines l ON l.id = a.line_id
        LEFT JOIN pins p ON (p.line_id, p.cell) = (a.line_id, a.cell)
        LEFT JOIN rollouts r ON r.line_id = l.id AND r.ended_at IS NULL
        LEFT JOIN rollout_members m ON (m.rollout_id, m.agent_id) = (r.id, a.id)
        WHERE a.line_id = line AND a.runs_model AND a.revoked_at IS NULL
    ), changed AS (
        UPDATE agents a
        SET active_release = w.active, shadow_release = w.shadow, force = forced, assigned_at = clock_timestamp(),
            assignment = greatest(a.assignment + 1, (a.status ->> 'assignment')::bigint + 1,
                                  (extract(epoch FROM clock_timestamp()) * 1000)::bigint)
        FROM wanted w
        WHERE a.id = w.id AND ((a.active_release, a.shadow_release) IS DISTINCT FROM (w.active, w.shadow)
            OR forced AND NOT a.force AND a.status ->> 'ready' IS NOT NULL)
        RETURNING pg_notify('weldloop_agents', a.id::text)
    )
    SELECT count(*) FROM changed;
$$;

-- Raw records. A run is what one agent saw of one weld.

CREATE TABLE runs (
    id bigserial PRIMARY KEY,
    agent_id bigint NOT NULL REFERENCES agents,
    boot bigint NOT NULL,
    number bigint NOT NULL,
    line_id bigint NOT NULL,
    cell text NOT NULL,
    from_model boolean NOT NULL, -- or else it labels the runs that are
    weld text NOT NULL,
    head jsonb NOT NULL, -- all else that its chunks have in common
    day date NOT NULL DEFAULT current_date, -- of arrival, since a device's clock can be wrong
    read_us bigint NOT NULL, -- these three by the server's clock
    first_us bigint,
    last_us bigint,
    records bigint NOT NULL DEFAULT 0,
    end_sequence bigint NOT NULL DEFAULT 0, -- nothing is stored from here on
    closed boolean NOT NULL DEFAULT false,
    pending boolean NOT NULL DEFAULT true, -- a trainer has yet to look at it
    updated_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (agent_id, boot, number)
) WITH (fillfactor = 80);

CREATE INDEX ON runs (line_id, cell, read_us);
CREATE INDEX ON runs (agent_id, id);
CREATE INDEX ON runs (agent_id, id) WHERE pending;
CREATE INDEX ON runs (agent_id) WHERE NOT closed;

-- The sum over each agent's runs, which would take ever longer to add up.
CREATE TABLE stored (
    agent_id bigint PRIMARY KEY REFERENCES agents,
    records bigint NOT NULL
) WITH (fillfactor = 50);

-- A row holds the chunks of one run that came together and follow on each other.
-- The partition is the run's day, which a retry finds again, so the key holds across partitions.
CREATE TABLE chunks (
    day date,
    run_id bigint,
    first_sequence bigint,
    records int NOT NULL CHECK (records > 0),
    clock_offset_us bigint NOT NULL,
    times bytea NOT NULL,  -- little-endian int64, as captured
    floats bytea NOT NULL, -- little-endian float32, record by record
    PRIMARY KEY (day, run_id, first_sequence)
) PARTITION BY RANGE (day);

-- Signals and verdicts repeat from record to record, so lz4 saves two fifths, and as much time as it takes.
ALTER TABLE chunks ALTER floats SET COMPRESSION lz4, ALTER times SET COMPRESSION lz4;

CREATE FUNCTION make_partition(day date) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    name text := 'chunks_' || to_char(day, 'YYYYMMDD');
BEGIN
    IF to_regclass(name) IS NOT NULL THEN
        RETURN;
    END IF;
    LOCK TABLE ONLY chunks IN SHARE UPDATE EXCLUSIVE MODE;
    IF to_regclass(name) IS NULL THEN
        -- Nothing in it is ever deleted, and a vacuum would only write it all again.
        EXECUTE format('CREATE TABLE %I (LIKE chunks INCLUDING ALL) WITH (autovacuum_vacuum_insert_threshold = -1,'
                       ' toast.autovacuum_vacuum_insert_threshold = -1)', name);
        EXECUTE format('ALTER TABLE chunks ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)', name, day, day + 1);
    END IF;
END $$;

CREATE VIEW partitions AS
    SELECT inhrelid::regclass::text AS name, to_date(right(inhrelid::regclass::text, 8), 'YYYYMMDD') AS day,
           pg_total_relation_size(inhrelid) AS bytes
    FROM pg_inherits WHERE inhparent = 'chunks'::regclass;

CREATE FUNCTION drop_partition(name text) RETURNS void LANGUAGE plpgsql SET lock_timeout = '200ms' AS $$
BEGIN
    EXECUTE format('DROP TABLE IF EXISTS %I', name);
END $$;

-- Stores records exactly once. Returns 'stored' or 'started run'; 'repeated' if one row holds the very same; or
-- else 'conflict'. The caller's transaction holds the agent's advisory lock.
CREATE FUNCTION ingest(agent bigint, boot_id bigint, run_number bigint, given_head jsonb, given_read_us bigint,
                       earliest_us bigint, latest_us bigint, is_last boolean, sequence bigint, count bigint,
                       offset_us bigint, given_times bytea, given_floats bytea)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    run record;
    before record;
    skipped int;
    fate text := 'stored';
BEGIN
    SELECT id, day, closed, end_sequence, head = given_head AS fits INTO run
    FROM runs WHERE (agent_id, boot, number) = (agent, boot_id, run_number);
    IF NOT FOUND THEN
        -- Agents upload in order, so an earlier run that is still open was cut off.
        UPDATE runs SET closed = true WHERE agent_id = agent AND NOT closed;
        INSERT INTO runs (agent_id, boot, number, line_id, cell, from_model, weld, head, read_us)
        SELECT agent, boot_id, run_number, line_id, cell, runs_model, given_head ->> 'weld', given_head, given_read_us
        FROM agents WHERE id = agent
        RETURNING id, day, closed, end_sequence, true AS fits INTO run;
        fate := 'started run';
    ELSIF NOT run.fits THEN
        RETURN 'conflict';
    ELSIF count = 0 AND run.closed THEN
        RETURN 'repeated';
    ELSIF count > 0 AND sequence < run.end_sequence THEN
        SELECT first_sequence, records, times, floats INTO before FROM chunks
        WHERE (day, run_id) = (run.day, run.id) AND first_sequence < sequence + count
        ORDER BY first_sequence DESC LIMIT 1;
        IF before.first_sequence > sequence THEN
            RETURN 'conflict';
        ELSIF before.first_sequence + before.records > sequence THEN
            skipped := sequence - before.first_sequence;
            RETURN CASE WHEN substr(before.times, 1 + 8 * skipped, length(given_times)) = given_times
                         AND substr(before.floats, 1 + length(given_floats) / count::int * skipped, length(given_floats))
                             = given_floats THEN 'repeated' ELSE 'conflict' END;
        END IF;
    END IF;

    IF count > 0 THEN
        -- Today's partition, once made, is never dropped.
        IF run.end_sequence = 0 OR run.day < current_date THEN
            PERFORM make_partition(run.day);
        END IF;
        INSERT INTO chunks VALUES (run.day, run.id, sequence, count, offset_us, given_times, given_floats);
        UPDATE stored SET records = records + count WHERE agent_id = agent;
        IF NOT FOUND THEN
            INSERT INTO stored VALUES (agent, count);
        END IF;
    END IF;
    UPDATE runs SET records = records + count, end_sequence = greatest(end_sequence, sequence + count),
                    closed = closed OR is_last, pending = true, updated_at = now(),
                    first_us = least(first_us, CASE WHEN count > 0 THEN earliest_us END),
                    last_us = greatest(last_us, CASE WHEN count > 0 THEN latest_us END)
    WHERE id = run.id;
    IF is_last THEN
        NOTIFY weldloop_work;
    END IF;
    RETURN fate;
END $$;

-- The runs that may label each run. Ids can be reused, so nearness in time counts as well. Where the same
-- recording was played twice, its labels go to the nearer playing.
CREATE VIEW run_pairs AS
    SELECT f.id AS run_id, l.id AS label_run_id
    FROM runs f
    JOIN runs l ON (l.line_id, l.cell) = (f.line_id, f.cell) AND f.from_model AND NOT l.from_model
        AND l.read_us BETWEEN f.read_us - 3600000000 AND f.read_us + 3600000000
        AND f.read_us BETWEEN l.read_us - 3600000000 AND l.read_us + 3600000000
    WHERE CASE WHEN f.weld <> '' AND l.weld <> '' THEN f.weld = l.weld
               ELSE l.first_us <= f.last_us AND l.last_us >= f.first_us END
      AND NOT EXISTS (
          SELECT FROM runs rival
          WHERE (rival.line_id, rival.cell, rival.weld) = (f.line_id, f.cell, f.weld) AND rival.from_model
            AND rival.read_us BETWEEN f.read_us - 7200000000 AND f.read_us + 7200000000
            AND CASE WHEN l.first_us <= f.last_us AND l.last_us >= f.first_us
                     THEN rival.first_us < f.last_us AND rival.last_us > f.first_us
                          AND abs(rival.read_us - l.read_us) < abs(f.read_us - l.read_us)
                     ELSE l.first_us <= rival.last_us AND l.last_us >= rival.first_us END);

-- A row for each record, for people who write SQL.

CREATE FUNCTION integer_at(data bytea, start int, size int) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT bit_or(get_byte(data, start + i)::bigint << (8 * i)) FROM generate_series(0, size - 1) i
$$;

CREATE FUNCTION float_from_bits(bits bigint) RETURNS real LANGUAGE sql IMMUTABLE AS $$
    SELECT ((1 - 2 * (bits >> 31)) * CASE (bits >> 23) & 255
        WHEN 255 THEN CASE WHEN bits & 8388607 = 0 THEN 'Infinity' ELSE 'NaN' END::float8
        WHEN 0 THEN (bits & 8388607) * 2::float8 ^ -149
        ELSE ((bits & 8388607) + 8388608) * 2::float8 ^ (((bits >> 23) & 255) - 150) END)::real
$$;

CREATE VIEW records AS
    SELECT r.agent_id, r.boot, c.first_sequence + i AS sequence, r.cell, r.head ->> 'stream' AS stream, r.weld,
           r.head ->> 'condition' AS condition, nullif(r.head ->> 'bundle', '') AS bundle,
           integer_at(c.times, 8 * i, 8) AS time_us, c.clock_offset_us, r.head -> 'fields' AS fields,
           ARRAY(SELECT float_from_bits(integer_at(substr(c.floats, i * size + 1, size), at, 4))
                 FROM generate_series(0, size - 4, 4) at) AS "values"
    FROM runs r
    JOIN chunks c ON (c.day, c.run_id) = (r.day, r.id)
    CROSS JOIN LATERAL (SELECT octet_length(c.floats) / c.records AS size) width
    CROSS JOIN LATERAL generate_series(0, c.records - 1) i;

-- Welds: what the trainer derives from runs, and what is imported. They outlive the raw records.

CREATE TABLE welds (
    id bigserial PRIMARY KEY,
    line_id bigint NOT NULL REFERENCES lines,
    group_name text NOT NULL, -- these two are its line's, copied so that an index can hold them
    task text NOT NULL,
    run_id bigint UNIQUE REFERENCES runs, -- null if imported
    agent_id bigint REFERENCES agents,
    cell text,
    name text NOT NULL,
    part text,
    work_order text,
    announced_condition text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    frames bigint NOT NULL,
    bundle text,
    shadow text,
    seam_labels jsonb,   -- spans, as the labeler gave them
    join_problem text,   -- why there are none
    excluded boolean NOT NULL DEFAULT false, -- hides it from learning and rollouts, and changes nothing else
    pending boolean NOT NULL DEFAULT true,

    status text NOT NULL DEFAULT 'pending'
        CHECK (status IN ('pending', 'corrected', 'unlabelled', 'set_aside', 'doubted')),
    reason text,
    condition text NOT NULL,
    labels jsonb,        -- spans, with engineers' corrections
    severity int,        -- the worst state
    fingerprint text,
    signature jsonb,
    summary jsonb,
    tally jsonb,
    shadow_tally jsonb,

    purpose text CHECK (purpose IN ('new', 'prior', 'reserved')), -- null if it is not kept for learning
    counted boolean NOT NULL DEFAULT false, -- towards starting a round
    rejections int NOT NULL DEFAULT 0,
    learned_in bigint REFERENCES jobs,

    shown_status text GENERATED ALWAYS AS
        (CASE WHEN excluded THEN 'excluded' WHEN pending THEN 'pending' ELSE status END) STORED,
    shown_purpose text GENERATED ALWAYS AS (CASE WHEN NOT excluded THEN purpose END) STORED
);

CREATE FUNCTION copy_line() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT group_name, task INTO NEW.group_name, NEW.task FROM lines WHERE id = NEW.line_id;
    RETURN NEW;
END $$;

CREATE TRIGGER copy_line BEFORE INSERT ON welds FOR EACH ROW EXECUTE FUNCTION copy_line();

CREATE INDEX ON welds (line_id, id) WHERE pending;
CREATE INDEX ON welds (line_id, fingerprint) WHERE purpose IS NOT NULL;
CREATE INDEX ON welds (line_id, bundle, started_at) WHERE shadow_tally IS NOT NULL;
CREATE INDEX ON welds (line_id, cell, id);

-- One for each filter of the list.
CREATE INDEX ON welds (part, id) WHERE part IS NOT NULL;
CREATE INDEX ON welds (work_order, id) WHERE work_order IS NOT NULL;
CREATE INDEX ON welds (shown_purpose, id) WHERE shown_purpose IS NOT NULL;
CREATE INDEX ON welds (name, id);
CREATE INDEX ON welds (cell, id);
CREATE INDEX ON welds (bundle, id);
CREATE INDEX ON welds (condition, id);
CREATE INDEX ON welds (shown_status, id);
CREATE INDEX ON welds (group_name, id);
CREATE INDEX ON welds (task, id);

-- Asked for a cell that is equal, the planner may walk back through every cell's welds, in the hope of meeting
-- this one's soon. A range, and its order, leave it only the index.
CREATE FUNCTION latest_welds(line bigint, of_cell text, count int, before bigint DEFAULT 9223372036854775807)
RETURNS SETOF welds LANGUAGE sql STABLE AS $$
    SELECT * FROM welds WHERE line_id = line AND cell BETWEEN of_cell AND of_cell AND id < before
    ORDER BY cell DESC, id DESC LIMIT count
$$;

-- How many frames have been corrected since a line's last job, also in welds that were let go since.
CREATE TABLE news (
    line_id bigint REFERENCES lines,
    condition text,
    frames bigint NOT NULL,
    PRIMARY KEY (line_id, condition)
);

-- The records of imported welds, and of those kept for learning, as one encoded chunk.
CREATE TABLE weld_records (
    weld_id bigint PRIMARY KEY REFERENCES welds,
    body bytea NOT NULL
);

ALTER TABLE weld_records ALTER body SET COMPRESSION lz4;

CREATE TABLE corrections (
    id bigserial PRIMARY KEY,
    weld_id bigint NOT NULL REFERENCES welds,
    author text NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    stretches jsonb NOT NULL
);

CREATE INDEX ON corrections (weld_id);

-- What the API lists.

CREATE VIEW line_list AS
    SELECT l.id, l.group_name AS "group", l.task, l.current_release, r.bundle, l.settings
    FROM lines l LEFT JOIN releases r ON r.id = l.current_release;

CREATE VIEW token_list AS SELECT id, name, role, created_at, revoked_at FROM tokens;

CREATE VIEW agent_list AS
    SELECT a.id, l.group_name AS "group", l.task, a.cell, a.role,
           CASE WHEN a.revoked_at IS NOT NULL THEN 'revoked'
                WHEN a.seen_at IS NULL THEN 'enrolled'
                WHEN a.status -> 'stopping' = 'true' THEN 'stopped'
                WHEN a.seen_at > now() - interval '10 s' THEN 'online' ELSE 'offline' END AS state,
           a.seen_at, a.active_release, a.shadow_release, p.release_id AS pinned_release,
           a.assignment = 0 OR coalesce((a.status ->> 'assignment')::bigint >= a.assignment, false) AS acknowledged,
           a.status #>> '{running,bundle}' AS running, a.status #>> '{shadow,bundle}' AS shadowing,
           (SELECT id FROM releases r WHERE (r.line_id, r.bundle) = (a.line_id, a.status #>> '{running,bundle}')) AS running_release,
           a.status -> 'spooled_records' AS spooled_records, a.status -> 'waiting_records' AS waiting_records,
           a.status -> 'dropped_records' AS dropped_records, a.status -> 'set_aside_records' AS set_aside_records,
           coalesce(a.status -> 'blocked', '{}') AS blocked,
           coalesce(a.status -> 'faults', '[]')
           || coalesce((SELECT jsonb_build_array(format('blocked: release %s: %s', id, a.status #>> ARRAY['blocked', bundle]))
                        FROM releases WHERE id = a.active_release AND a.status -> 'blocked' ? bundle), '[]')
           || CASE WHEN a.cloned_at IS NULL THEN '[]'
                   ELSE jsonb_build_array('cloned: two devices use this credential; enrol each one afresh') END
           || coalesce((SELECT jsonb_build_array(format('labels: %s of the last %s welds were not trusted: %s',
                                   count(reason), count(*), (array_agg(reason ORDER BY id DESC) FILTER (WHERE reason IS NOT NULL))[1]))
                        FROM (SELECT id, CASE WHEN status IN ('doubted', 'set_aside') THEN reason END AS reason
                              FROM latest_welds(a.line_id, a.cell, 10) WHERE NOT a.runs_model) latest
                        HAVING count(reason) >= 2), '[]') AS faults
    FROM agents a
    JOIN lines l ON l.id = a.line_id
    LEFT JOIN pins p ON (p.line_id, p.cell) = (a.line_id, a.cell) AND a.runs_model;

CREATE VIEW agent_details AS
    SELECT *, coalesce((SELECT records FROM stored WHERE agent_id = a.id), 0) AS stored_records FROM agent_list a;

CREATE VIEW release_list AS
    SELECT r.id, l.group_name AS "group", l.task, r.bundle, r.parent, r.job_id AS job, r.requested_by, r.created_at,
           CASE WHEN r.withdrawn_at IS NOT NULL THEN 'withdrawn'
                WHEN EXISTS (SELECT FROM rollouts o WHERE o.line_id = l.id AND o.ended_at IS NULL AND o.release_id = r.id)
                    THEN 'rolling_out'
                WHEN r.id = l.current_release THEN 'current' ELSE 'idle' END AS state,
           r.withdrawn_reason
    FROM releases r JOIN lines l ON l.id = r.line_id;

CREATE VIEW release_details AS
    SELECT r.*, b.manifest -> 'settings' AS settings, b.manifest -> 'lineage' AS lineage, j.report
    FROM release_list r JOIN bundles b ON b.hash = r.bundle LEFT JOIN jobs j ON j.id = r.job;

CREATE VIEW rollout_list AS
    SELECT r.id, l.group_name AS "group", l.task, r.release_id AS release, r.from_release, r.stage, r.wave, r.paused,
           r.reason, r.created_at, r.ended_at
    FROM rollouts r JOIN lines l ON l.id = r.line_id;

CREATE VIEW rollout_details AS
    SELECT r.*, o.evidence,
           (SELECT coalesce(jsonb_agg(jsonb_build_object('cell', a.cell, 'wave', m.wave) ORDER BY m.wave, a.cell), '[]')
            FROM rollout_members m JOIN agents a ON a.id = m.agent_id WHERE m.rollout_id = r.id) AS cells
    FROM rollout_list r JOIN rollouts o USING (id);

CREATE VIEW job_list AS
    SELECT j.id, l.group_name AS "group", l.task, j.state, j.requested_by, j.attempt, j.stage, j.progress, j.reason,
           (SELECT id FROM releases WHERE job_id = j.id) AS release, j.created_at, j.ended_at
    FROM jobs j JOIN lines l ON l.id = j.line_id;

CREATE VIEW job_details AS SELECT l.*, j.settings, j.report FROM job_list l JOIN jobs j USING (id);

CREATE VIEW weld_list AS
    SELECT w.id, w.group_name AS "group", w.task, w.cell, w.name, w.part, w.work_order, w.condition, w.started_at,
           w.frames, w.bundle, (SELECT id FROM releases r WHERE (r.line_id, r.bundle) = (w.line_id, w.bundle)) AS release,
           w.shown_status AS status, w.reason, w.shown_purpose AS purpose,
           w.summary -> 'worst_state' AS worst_state, w.summary #> '{score,accuracy}' AS accuracy,
           jsonb_array_length(w.summary -> 'alarms') AS alarm_count
    FROM welds w;

CREATE VIEW weld_details AS
    SELECT l.*, w.labels, w.summary,
           (SELECT coalesce(jsonb_agg(jsonb_build_object('author', author, 'at', at, 'stretches', stretches) ORDER BY id), '[]')
            FROM corrections WHERE weld_id = w.id) AS corrections
    FROM weld_list l JOIN welds w USING (id);

-- A cell is the agents of one line that share its name. Its id is the first of theirs. The lists are JSON as
-- text, for the server to read one cell at a time.
CREATE VIEW cell_list AS
    SELECT a.id, l.group_name AS "group", l.task, a.cell, a.line_id,
           (SELECT json_agg(json_build_object(
                       'id', m.id, 'role', m.role, 'state', m.state, 'runs_model', o.runs_model, 'seen_at', m.seen_at,
                       'running', m.running, 'running_release', m.running_release, 'shadow_release', m.shadow_release,
                       'pinned_release', m.pinned_release, 'waiting_records', m.waiting_records, 'faults', m.faults,
                       'welding', (SELECT max(updated_at) FROM runs WHERE agent_id = m.id AND NOT closed) > now() - interval '10 s')
                   ORDER BY o.runs_model DESC, m.id)
            FROM agents o JOIN agent_list m USING (id)
            WHERE (o.line_id, o.cell) = (a.line_id, a.cell) AND o.revoked_at IS NULL)::text AS agents,
           (SELECT coalesce(json_agg(json_build_array(severity, left(bundle, 12), CASE WHEN NOT excluded THEN tally END) ORDER BY id), '[]')
            FROM latest_welds(a.line_id, a.cell, 12))::text AS welds
    FROM agents a JOIN lines l ON l.id = a.line_id
    WHERE a.revoked_at IS NULL AND NOT EXISTS (
        SELECT FROM agents o WHERE (o.line_id, o.cell) = (a.line_id, a.cell) AND o.revoked_at IS NULL AND o.id < a.id);
