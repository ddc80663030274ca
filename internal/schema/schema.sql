-- Format 2, apart from the search index, which package search makes. A semicolon and a blank line end a
-- statement. Times are Unix seconds; a stamp is a Stamp; text that a user typed is a BLOB. An INTEGER
-- that names a session is its key, and one that names a message is its seq, or 0 for none.
-- Columns marked "derived" are caches, which Check recomputes.
CREATE TABLE chatkeep (
  format    INTEGER NOT NULL,
  identity  TEXT NOT NULL,
  closed    INTEGER NOT NULL DEFAULT 0,
  closed_by INTEGER NOT NULL DEFAULT 0, -- a hash of the key of the last closing
  restarted INTEGER NOT NULL DEFAULT 0, -- it takes the place of a store that was closed
  indexed   INTEGER NOT NULL DEFAULT 0, -- messages up to this seq are in the search index
  recipe    TEXT NOT NULL DEFAULT '', -- how their text was prepared
  erasing   INTEGER NOT NULL DEFAULT 0, -- 0 unless erased text may still be on the disk; each erasure raises it
  history   TEXT NOT NULL DEFAULT '', -- on a hub that has replaced a wiped one: the first hub's identity
  recount   INTEGER NOT NULL DEFAULT 0, -- sessions up to this key still have an older release's previews and counts
  key_id    TEXT NOT NULL DEFAULT '', -- set on the hub of an encrypted account, which has no sessions
  generation INTEGER NOT NULL DEFAULT 0 -- counts the keys that it has had
) STRICT;

CREATE TABLE sessions (
  key           INTEGER PRIMARY KEY,
  id            TEXT NOT NULL UNIQUE,
  title         BLOB,
  source        TEXT,
  model         TEXT,
  session_key   TEXT,
  parent_id     TEXT,
  forked        INTEGER NOT NULL,
  started_at    REAL NOT NULL,
  ended_at      REAL,
  end_reason    TEXT,
  archived      INTEGER NOT NULL,
  pinned        INTEGER NOT NULL,
  deleted_at    REAL,
  arrived_at    REAL NOT NULL, -- when it last arrived here, or entered or left the trash; maintenance counts from here
  detached_at   REAL, -- when its last client left
  head          INTEGER NOT NULL DEFAULT 0,
  head_wanted   TEXT, -- a head that has not arrived, or was purged
  head_stamp    INTEGER NOT NULL DEFAULT 0,
  clock         INTEGER NOT NULL DEFAULT 0, -- the newest stamp in the session
  version       INTEGER NOT NULL DEFAULT 0, -- the sequence at the last change of the live transcript
  changed       INTEGER NOT NULL DEFAULT 0, -- the sequence at the last change of any kind
  -- derived
  head_id       TEXT,
  last_live     INTEGER NOT NULL DEFAULT 0,
  last_active   REAL NOT NULL DEFAULT 0,
  live_count    INTEGER NOT NULL DEFAULT 0,
  stored_count  INTEGER NOT NULL DEFAULT 0,
  preview_live  INTEGER NOT NULL DEFAULT 0, -- the preview's turn, if that is on the path to the head; -1 if it is but is not known
  tool_calls    INTEGER NOT NULL DEFAULT 0,
  input_tokens  INTEGER NOT NULL DEFAULT 0,
  output_tokens INTEGER NOT NULL DEFAULT 0,
  cost_usd      REAL NOT NULL DEFAULT 0,
  preview       BLOB,
  -- not derived
  expires_at    REAL, -- set once its time in the trash is nearly up: the earliest that upkeep may erase it
  hold          INTEGER NOT NULL DEFAULT 0, -- it was purged elsewhere: 1 while a sync counts such sessions, 2 once it is kept
  trash_unseen  INTEGER NOT NULL DEFAULT 0, -- it came into this trash with an import or a refill, so nobody here saw it go
  tags          TEXT, -- a JSON list, in order
  folder        TEXT,
  cached_tokens INTEGER NOT NULL DEFAULT 0, -- derived
  rearranged    INTEGER NOT NULL DEFAULT 0 -- the sequence at the last change that did more than add or revise messages
) STRICT;

CREATE INDEX sessions_listed ON sessions (pinned, last_active, version) WHERE deleted_at IS NULL;

CREATE INDEX sessions_trashed ON sessions (deleted_at) WHERE deleted_at IS NOT NULL;

CREATE INDEX sessions_expiring ON sessions (expires_at, arrived_at) WHERE deleted_at IS NOT NULL;

CREATE INDEX sessions_on_hold ON sessions (key) WHERE hold = 1;

CREATE INDEX sessions_maybe_empty ON sessions (started_at) WHERE stored_count = 0 AND deleted_at IS NULL;

CREATE INDEX sessions_detached ON sessions (detached_at) WHERE detached_at IS NOT NULL;

CREATE INDEX sessions_by_key ON sessions (session_key) WHERE session_key IS NOT NULL;

CREATE INDEX sessions_by_parent ON sessions (parent_id) WHERE parent_id IS NOT NULL;

-- What is large or seldom changed, so that an append does not rewrite it.
CREATE TABLE details (
  session        INTEGER PRIMARY KEY,
  title_stamp    INTEGER NOT NULL,
  model_stamp    INTEGER NOT NULL,
  prompt_stamp   INTEGER NOT NULL,
  metadata_stamp INTEGER NOT NULL,
  archived_stamp INTEGER NOT NULL,
  pinned_stamp   INTEGER NOT NULL,
  end_stamp      INTEGER NOT NULL,
  trash_stamp    INTEGER NOT NULL,
  trash_reason   TEXT, -- why it was last trashed or restored
  -- usage that an import reported and no message accounts for
  input_tokens   INTEGER NOT NULL,
  output_tokens  INTEGER NOT NULL,
  cost_usd       REAL NOT NULL,
  system_prompt  BLOB,
  metadata       BLOB,
  folder_stamp   INTEGER NOT NULL DEFAULT 0,
  key_stamps     BLOB -- a JSON object with the stamps of single tags and of single keys of the metadata
) STRICT;

-- How many sessions each list has, so that a page need not count them. Derived.
-- The shelf is 0 for listed, 1 for archived and 2 for trashed.
CREATE TABLE totals (
  shelf  INTEGER NOT NULL,
  source TEXT NOT NULL,
  n      INTEGER NOT NULL,
  PRIMARY KEY (shelf, source)
) STRICT, WITHOUT ROWID;

-- The sessions outside the trash that have each label, in the order of a list. Derived.
-- A label is 't' and a tag, or 'f' and a folder.
CREATE TABLE labelled (
  label       TEXT NOT NULL,
  pinned      INTEGER NOT NULL,
  last_active REAL NOT NULL,
  version     INTEGER NOT NULL,
  session     INTEGER NOT NULL,
  PRIMARY KEY (label, pinned, last_active, version, session)
) STRICT, WITHOUT ROWID;

-- How many those are. Derived.
CREATE TABLE label_totals (
  label    TEXT NOT NULL,
  archived INTEGER NOT NULL,
  n        INTEGER NOT NULL,
  PRIMARY KEY (label, archived)
) STRICT, WITHOUT ROWID;

CREATE TABLE messages (
  seq           INTEGER PRIMARY KEY, -- a parent's is lower than its child's
  session       INTEGER NOT NULL,
  id            TEXT NOT NULL,
  parent        INTEGER NOT NULL, -- 0 for a root
  lost_parent   TEXT, -- under the gap row: the parent that is missing
  stamp         INTEGER NOT NULL, -- a parent's is lower than its child's, the gap row aside
  source        INTEGER NOT NULL, -- which sync brought it, so that it is not sent back; 0 for none
  timestamp     REAL NOT NULL,
  origin_id     TEXT, -- the message that this is a version of
  home          TEXT, -- in a fork: the session where the message was first written
  compaction    TEXT, -- set on a summary row
  revision      INTEGER NOT NULL,
  revised_stamp INTEGER NOT NULL, -- the body's stamp, or 0 if that is the row's
  progress      INTEGER NOT NULL, -- how far a draft has come: even while open, odd once sealed, else 0
  removed       INTEGER NOT NULL,
  removed_stamp INTEGER NOT NULL,
  redacted      INTEGER NOT NULL,
  outlives      INTEGER NOT NULL, -- the stamp of a redaction of its id that its writer knew of
  -- derived
  state         INTEGER NOT NULL, -- 2 live, 3 rewound, 4 compacted, 5 removed
  prev          INTEGER NOT NULL, -- on a live row: the live row before it
  role          TEXT NOT NULL,
  tool_calls    INTEGER NOT NULL,
  input_tokens  INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  cost_usd      REAL NOT NULL,
  -- after the columns above, so that they can be read without it
  body          BLOB NOT NULL,
  cached_tokens INTEGER NOT NULL DEFAULT 0, -- derived
  UNIQUE (session, id)
) STRICT;

CREATE INDEX messages_by_origin ON messages (session, origin_id) WHERE origin_id IS NOT NULL;

-- The live rows that can open a model's context, so that it is found without reading a long transcript.
CREATE INDEX messages_opening ON messages (session)
  WHERE state = 2 AND (compaction IS NOT NULL OR role = 'system' OR role = 'developer');

-- These three let an edit of a long session read only the rows that it needs. An append writes to none of them.
CREATE INDEX messages_in_summary ON messages (session, compaction) WHERE compaction IS NOT NULL;

CREATE INDEX messages_left_out ON messages (session, parent) WHERE state IN (3, 5);

CREATE INDEX messages_redacted ON messages (session) WHERE redacted;

CREATE INDEX messages_by_home ON messages (home, coalesce(origin_id, id)) WHERE home IS NOT NULL;

-- A row here is a purge's permit to delete one session's messages. It stays until the last has gone,
-- which may be some transactions after the session itself.
CREATE TABLE purging (session INTEGER PRIMARY KEY) STRICT;

CREATE TRIGGER only_a_purge_deletes_messages BEFORE DELETE ON messages
WHEN NOT EXISTS (SELECT 1 FROM purging WHERE session = old.session)
BEGIN SELECT RAISE(ABORT, 'only a purge of the trash deletes messages'); END;

CREATE TRIGGER messages_keep_their_session BEFORE DELETE ON sessions
WHEN EXISTS (SELECT 1 FROM messages WHERE session = old.key) AND old.key NOT IN purging
BEGIN SELECT RAISE(ABORT, 'only a purge of the trash deletes a session with messages'); END;

-- A message's earlier bodies.
CREATE TABLE revisions (
  message  INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  stamp    INTEGER NOT NULL,
  progress INTEGER NOT NULL,
  body     BLOB NOT NULL,
  -- the row that changes had for the message when the next body came, so that a sync still finds this one
  change   INTEGER,
  kept     INTEGER,
  UNIQUE (message, revision)
) STRICT;

CREATE INDEX revisions_by_change ON revisions (change) WHERE change IS NOT NULL;

-- Each draft with patches that have not been folded into its body yet. A patch writes this row and no other,
-- so it has no index, and it stands in for the draft's row in changes and for its session's version.
CREATE TABLE drafts (
  message  INTEGER PRIMARY KEY,
  session  INTEGER NOT NULL,
  seq      INTEGER NOT NULL, -- the last patch's place in the sequence, or 0 if that need not be told
  version  INTEGER NOT NULL, -- the session's after that patch
  progress INTEGER NOT NULL, -- after that patch
  receipt  TEXT NOT NULL, -- the key under which its patches are to leave receipts, or ''
  ops      BLOB NOT NULL -- the newest patches, a line for each
) STRICT;

-- The patches before those, in runs of lines that are cut into parts.
CREATE TABLE draft_patches (
  message  INTEGER NOT NULL,
  progress INTEGER NOT NULL, -- after the run's last patch
  part     INTEGER NOT NULL,
  ops      BLOB NOT NULL,
  PRIMARY KEY (message, progress, part)
) STRICT, WITHOUT ROWID;

-- When each draft last grew, so that other processes can tell that it is streaming.
CREATE TABLE streams (
  message INTEGER PRIMARY KEY,
  session INTEGER NOT NULL,
  client  TEXT NOT NULL,
  at      INTEGER NOT NULL, -- in Unix microseconds
  process INTEGER NOT NULL -- its id
) STRICT;

CREATE TABLE compactions (
  session      INTEGER NOT NULL,
  id           TEXT NOT NULL,
  through      TEXT NOT NULL, -- the id of the last message that it covers
  stamp        INTEGER NOT NULL,
  lifted       INTEGER NOT NULL,
  lifted_stamp INTEGER NOT NULL,
  through_seq  INTEGER NOT NULL DEFAULT 0, -- derived: that message, or 0 while it is missing
  PRIMARY KEY (session, id)
) STRICT, WITHOUT ROWID;

CREATE INDEX compactions_by_end ON compactions (session, through_seq);

CREATE INDEX compactions_by_age ON compactions (session, stamp);

-- What to put back to undo a rewind, replace or compaction.
CREATE TABLE undo (
  session INTEGER NOT NULL,
  seq     INTEGER NOT NULL,
  head_id TEXT NOT NULL, -- '' to leave the head
  lift    TEXT NOT NULL, -- ids of the compactions to lift, in JSON
  lay     TEXT NOT NULL, -- and of those to lay again
  PRIMARY KEY (session, seq)
) STRICT, WITHOUT ROWID;

CREATE TABLE chunks (
  hash BLOB NOT NULL UNIQUE, -- SHA-256
  data BLOB NOT NULL
) STRICT;

CREATE TABLE chunk_refs (
  message INTEGER NOT NULL, -- 0 once an erasure has let the chunk go
  hash    BLOB NOT NULL,
  PRIMARY KEY (message, hash)
) STRICT, WITHOUT ROWID;

CREATE INDEX chunk_refs_by_hash ON chunk_refs (hash);

-- The last change to each session (message = 0) and to each message that has changed since it was
-- written. With messages.seq, this tells a reader everything that is newer than a position.
CREATE TABLE changes (
  seq        INTEGER PRIMARY KEY,
  session_id TEXT NOT NULL,
  message    INTEGER NOT NULL,
  source     INTEGER NOT NULL DEFAULT 0, -- the link's, if an encrypted hub is known to have the result
  kept       INTEGER NOT NULL DEFAULT 0, -- so many of the message's first bodies are not part of the change
  UNIQUE (session_id, message)
) STRICT;

-- Each purge and explicit restore of a session and, under the id '', what its move to the trash had seen.
-- It holds no text.
CREATE TABLE deletions (
  session_id  TEXT NOT NULL,
  id          TEXT NOT NULL,
  part        INTEGER NOT NULL,
  stamp       INTEGER NOT NULL,
  kind        INTEGER NOT NULL, -- 0 a purge, 1 a restore, 2 a restore that was trashed again, 3 void
  seen        BLOB NOT NULL, -- 20 bytes a body: a hash of its message's id, its stamp, its progress
  UNIQUE (session_id, id, part)
) STRICT;

-- The move to the trash of each session whose time there has run out. Other stores may still have the session.
CREATE TABLE expired (
  session_id  TEXT NOT NULL PRIMARY KEY,
  trash_stamp INTEGER NOT NULL,
  deleted_at  REAL NOT NULL,
  reason      TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- A redaction outlasts its rows, so that no import brings the text back. Nothing here depends on that text.
CREATE TABLE redactions (
  home  TEXT NOT NULL,
  id    TEXT NOT NULL,
  stamp INTEGER NOT NULL,
  PRIMARY KEY (home, id)
) STRICT, WITHOUT ROWID;

-- Which clients have which sessions open.
CREATE TABLE clients (
  client  TEXT NOT NULL,
  session INTEGER NOT NULL,
  PRIMARY KEY (client, session)
) STRICT, WITHOUT ROWID;

CREATE INDEX clients_by_session ON clients (session);

CREATE TABLE audit (
  seq          INTEGER PRIMARY KEY,
  at           REAL NOT NULL,
  action       TEXT NOT NULL,
  reason       TEXT NOT NULL,
  session_id   TEXT NOT NULL,
  stored_count INTEGER NOT NULL,
  recorded_at  REAL -- when a sync or an import brought it, if that was after at
) STRICT;

CREATE INDEX audit_by_session ON audit (session_id);

-- The hub that this store syncs with. It is in the file, so that a copy or an eviction keeps the two together.
CREATE TABLE link (
  one         INTEGER PRIMARY KEY CHECK (one = 1),
  url         TEXT NOT NULL,
  account     TEXT NOT NULL,
  hub         TEXT NOT NULL, -- its identity
  epoch       TEXT NOT NULL,
  position    INTEGER NOT NULL,
  pushed      INTEGER NOT NULL,
  pushed_part INTEGER NOT NULL,
  pulled      INTEGER NOT NULL,
  pulled_part INTEGER NOT NULL,
  source      INTEGER NOT NULL, -- what messages.source is for its rows
  history     TEXT NOT NULL DEFAULT '', -- the identity of the first hub, which this one may have replaced
  refilling   INTEGER NOT NULL DEFAULT 0, -- the first upload of everything to this hub is not finished
  key_id      TEXT NOT NULL DEFAULT '' -- set if the account is encrypted. The key itself is never stored
) STRICT;

-- The sessions that cannot sync with that hub.
CREATE TABLE blocked (
  session_id TEXT NOT NULL PRIMARY KEY,
  reason     TEXT NOT NULL,
  retry      INTEGER NOT NULL, -- 0 while it waits, 1 once it is offered again, 2 once the hub has been asked for it too
  attempt    TEXT NOT NULL, -- the attempt to sync, the time and the position at which it failed
  at         REAL NOT NULL,
  position   INTEGER NOT NULL,
  travels    INTEGER NOT NULL -- it does sync, and is here only to be fetched again; without a reason, nothing is wrong
) STRICT, WITHOUT ROWID;

-- How far each run of this store as a hub has handed out its sequence.
CREATE TABLE epochs (
  id       TEXT NOT NULL UNIQUE,
  position INTEGER NOT NULL
) STRICT;

-- Chunks that a sync has brought ahead of their message.
CREATE TABLE arriving (
  hash BLOB NOT NULL UNIQUE,
  at   REAL NOT NULL,
  data BLOB NOT NULL
) STRICT;

-- What the hub of an encrypted account keeps in place of sessions. Packages replica and hublog explain it.
CREATE TABLE encrypted_entries (
  seq         INTEGER PRIMARY KEY,
  slot        BLOB NOT NULL, -- a keyed hash of the session's id
  kind        INTEGER NOT NULL, -- 0 a header, 1 a head, 2 a message, 3 a note, 4 a mark that the session has left
  name        BLOB NOT NULL,
  erases      INTEGER NOT NULL, -- 1 if it tells of a purge or a redaction, and 2 if rows were to be dropped with it
  chunk_bytes INTEGER NOT NULL,
  first_seq   INTEGER, -- of a message that has been replaced: its seq before that, at which it is pulled too
  data        BLOB NOT NULL,
  UNIQUE (slot, kind, name)
) STRICT;

CREATE INDEX encrypted_entries_by_first_seq ON encrypted_entries (first_seq) WHERE first_seq IS NOT NULL;

CREATE TABLE encrypted_chunks (
  name       BLOB NOT NULL UNIQUE,
  generation INTEGER NOT NULL,
  data       BLOB NOT NULL
) STRICT;

CREATE TABLE encrypted_refs (
  slot  BLOB NOT NULL,
  kind  INTEGER NOT NULL,
  name  BLOB NOT NULL,
  chunk BLOB NOT NULL,
  PRIMARY KEY (slot, kind, name, chunk)
) STRICT, WITHOUT ROWID;

CREATE INDEX encrypted_refs_by_chunk ON encrypted_refs (chunk);

-- When the hub may let go of each session that has expired on a device.
CREATE TABLE encrypted_leaving (
  slot       BLOB NOT NULL PRIMARY KEY,
  generation INTEGER NOT NULL,
  at         REAL NOT NULL
) STRICT, WITHOUT ROWID;

-- The move to a new key that is under way.
CREATE TABLE encrypted_move (
  one  INTEGER PRIMARY KEY CHECK (one = 1),
  id   TEXT NOT NULL,
  step INTEGER NOT NULL,
  at   REAL NOT NULL
) STRICT;

-- What a write with an idempotency key answered, in parts: ids and counts, never text.
CREATE TABLE receipts (
  seq     INTEGER PRIMARY KEY,
  key     TEXT NOT NULL,
  at      REAL NOT NULL,
  request INTEGER NOT NULL, -- a checksum, or -1 after an erasure
  receipt BLOB NOT NULL
) STRICT;

CREATE INDEX receipts_by_key ON receipts (key)
