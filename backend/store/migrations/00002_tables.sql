-- +goose Up
PRAGMA user_version = 2;

-- An experiment keeps its place until it finishes, fails or is withdrawn, so the place outlives a reboot.
CREATE TABLE queue (
    place      INTEGER PRIMARY KEY,
    experiment TEXT NOT NULL UNIQUE REFERENCES experiments (id) ON DELETE CASCADE,
    pid        INTEGER NOT NULL DEFAULT 0 -- of the process that queued it
) STRICT;

-- A tuning's stages are the experiments whose plans name it.
CREATE TABLE tunings (
    n      INTEGER PRIMARY KEY,
    id     TEXT NOT NULL UNIQUE,
    state  TEXT NOT NULL,
    report TEXT NOT NULL, -- JSON
    config TEXT NOT NULL  -- JSON; empty if it cannot be resumed
) STRICT;

-- Recent files, model folders and approved programs. The latest has the highest n.
CREATE TABLE remembered (
    n    INTEGER PRIMARY KEY,
    list TEXT NOT NULL,
    item TEXT NOT NULL,
    UNIQUE (list, item)
) STRICT;

-- Launches that were deleted for good from an unfinished experiment, which therefore cannot be resumed.
CREATE TABLE purged (
    run        TEXT PRIMARY KEY,
    experiment TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- A cache of what is worked out from a whole experiment.
CREATE TABLE outcomes (
    experiment TEXT NOT NULL REFERENCES experiments (id) ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    basis      TEXT NOT NULL, -- a digest of all that the value was worked out from
    value      BLOB NOT NULL, -- deflated JSON
    PRIMARY KEY (experiment, kind)
) STRICT;

-- One build set against another, by a try or at a step of a bisection.
CREATE TABLE tries (
    n     INTEGER PRIMARY KEY,
    facts TEXT NOT NULL -- JSON
) STRICT;

-- Format 1 kept all of these in settings.

INSERT INTO queue (experiment)
SELECT id FROM experiments JOIN settings ON key = 'queue'
WHERE instr(value, id) > 0 AND state NOT IN ('finished', 'failed') ORDER BY instr(value, id);

-- By their reports, since the list of their IDs could lose one.
INSERT INTO tunings (id, state, report, config)
SELECT value ->> 'id', value ->> 'state', value,
       coalesce((SELECT value FROM settings WHERE key = 'tuning-config/' || (report.value ->> 'id')), '')
FROM settings report WHERE key GLOB 'tuning/*' ORDER BY julianday(value ->> 'started');

-- A killed tuning was given up by withdrawing its stage, which left the report as it was.
UPDATE tunings SET state = 'cancelled'
WHERE state = 'running' AND report ->> '$.stages[#-1].seconds' IS NULL
  AND report ->> '$.stages[#-1].experiment' IN (
      SELECT id FROM experiments WHERE state = 'cancelled' EXCEPT SELECT experiment FROM queue);

WITH RECURSIVE lines (list, line, item, rest) AS (
    SELECT key, 0, '', value || char(10) FROM settings
    WHERE key IN ('recent-recipes', 'recent-suites', 'model-folders', 'approved-programs')
    UNION ALL
    SELECT list, line + 1, substr(rest, 1, instr(rest, char(10)) - 1), substr(rest, instr(rest, char(10)) + 1)
    FROM lines WHERE rest != '')
INSERT OR REPLACE INTO remembered (list, item) SELECT list, item FROM lines WHERE item != '' ORDER BY line DESC;

INSERT INTO purged SELECT value, substr(key, length('purged/') + 1) FROM settings WHERE key GLOB 'purged/*';

DELETE FROM settings WHERE key GLOB '*/*'
    OR key IN ('queue', 'tunings', 'recent-recipes', 'recent-suites', 'model-folders', 'approved-programs');
