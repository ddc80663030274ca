package store

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

const (
	commonColumns = `
		s.key, s.id, s.ended_at, s.deleted_at, s.started_at, s.head_id, s.version, ` + sessionVersion + `, s.last_active, s.live_count,
		s.stored_count, s.tool_calls, s.input_tokens, s.output_tokens, s.cost_usd, s.preview, s.cached_tokens, s.tags, s.folder`
	// innerColumns are what an append needs and a list does not.
	innerColumns = `,
		s.detached_at, s.forked, s.head, s.head_wanted, s.head_stamp, s.clock, s.changed, s.last_live, s.preview_live`
	briefColumns = commonColumns + innerColumns
	shownColumns = commonColumns + `,
		s.title, s.source, s.model, s.session_key, s.parent_id, s.end_reason, s.archived, s.pinned,
		d.system_prompt, d.metadata`
	allColumns = shownColumns + innerColumns + `,
		s.arrived_at, s.expires_at, s.hold, s.trash_unseen, d.title_stamp, d.model_stamp, d.prompt_stamp, d.metadata_stamp, d.archived_stamp,
		d.pinned_stamp, d.end_stamp, d.trash_stamp, d.trash_reason, d.input_tokens, d.output_tokens, d.cost_usd,
		d.folder_stamp, d.key_stamps`
	// erasureColumns follow briefColumns or allColumns.
	erasureColumns = `,
		EXISTS (SELECT 1 FROM redactions WHERE home = s.id),
		EXISTS (SELECT 1 FROM compactions INDEXED BY compactions_by_end WHERE session = s.key AND through_seq = 0)`
	withDetails = ` FROM sessions s CROSS JOIN details d ON d.session = s.key `
)

func scanCommon(s *transcript.Session, c *sqltx.Columns) {
	s.Key, s.ID, s.EndedAt, s.DeletedAt, s.StartedAt, s.HeadID = c.Int(), c.Text(), c.Float(), c.Float(), c.Float(), c.Text()
	s.ListedSeq = c.Int()
	s.SetVersion(c.Int())
	s.LastActive, s.MessageCount, s.StoredCount, s.ToolCallCount = c.Float(), c.Count(), c.Count(), c.Count()
	transcript.SetUsage(&s.Session, scanUsage(c))
	s.Preview, s.CachedTokens, s.Tags, s.Folder = c.Text(), c.Int(), scanTags(c), c.Text()
}

func scanTags(c *sqltx.Columns) []string {
	if tags := c.Text(); tags != "" {
		return slices.Collect(rawjson.Strings(tags))
	}
	return nil
}

func scanInner(s *transcript.Session, c *sqltx.Columns) {
	s.DetachedAt, s.Forked, s.HeadSeq, s.HeadWanted, s.Stamps.Head = c.Float(), c.Bool(), c.Int(), c.Text(), c.Stamp()
	s.NewestStamp, s.ChangedSeq, s.LastLive, s.PreviewSeq = c.Stamp(), c.Int(), c.Int(), c.Int()
	s.HadTimer = s.HasTimer()
}

func scanShown(s *transcript.Session, c *sqltx.Columns) {
	scanCommon(s, c)
	s.Title, s.Source, s.Model, s.SessionKey, s.ParentSessionID = c.Text(), c.Text(), c.Text(), c.Text(), c.Text()
	s.EndReason, s.Archived, s.Pinned, s.SystemPrompt, s.Metadata = c.Text(), c.Bool(), c.Bool(), c.Text(), sqltx.Blob(c.Text())
}

func scanAll(s *transcript.Session, c *sqltx.Columns) {
	scanShown(s, c)
	scanInner(s, c)
	s.ArrivedAt, s.ExpiresAt, s.Hold, s.TrashUnseen = c.Float(), c.Float(), transcript.Hold(c.Int()), c.Bool()
	t := &s.Stamps
	t.Title, t.Model, t.SystemPrompt, t.Metadata = c.Stamp(), c.Stamp(), c.Stamp(), c.Stamp()
	t.Archived, t.Pinned, t.End, t.Trash = c.Stamp(), c.Stamp(), c.Stamp(), c.Stamp()
	s.TrashReason, s.BaseUsage = c.Text(), scanUsage(c)
	t.Folder, s.KeyStamps = c.Stamp(), transcript.DecodeKeyStamps(c.Text())
	s.Saved = s.Listing()
}

// find returns a session, or nil if there is none.
func (tx *tx) find(id string) (s *transcript.Session) {
	if chat.CheckLabel("", id, MaxIDBytes) != nil {
		return nil
	}
	tx.Query(`SELECT `+allColumns+erasureColumns+withDetails+`WHERE s.id = ?`, func(r sqlite.Row) {
		s = new(transcript.Session)
		c := sqltx.Columns{Row: r}
		scanAll(s, &c)
		s.HasRedactions, s.LacksCompactedTurn = c.Bool(), c.Bool()
	}, id)
	return s
}

// findBrief is find for an append. It leaves out the fields that only [tx.saveFields] writes.
func (tx *tx) findBrief(id string) (s *transcript.Session) {
	if chat.CheckLabel("", id, MaxIDBytes) != nil {
		return nil
	}
	tx.Query(`SELECT `+briefColumns+erasureColumns+` FROM sessions s WHERE s.id = ?`, func(r sqlite.Row) {
		s = new(transcript.Session)
		c := sqltx.Columns{Row: r}
		scanCommon(s, &c)
		scanInner(s, &c)
		s.HasRedactions, s.LacksCompactedTurn = c.Bool(), c.Bool()
	}, id)
	return s
}

// readable returns a session, which may be in the trash.
func (tx *tx) readable(id string) (*transcript.Session, error) {
	if s := tx.find(id); s != nil {
		return s, nil
	}
	return nil, noSession(id)
}

// writable returns a session that is not in the trash.
func (tx *tx) writable(id string) (*transcript.Session, error) {
	s := tx.find(id)
	return s, tx.checkWritable(id, s)
}

func (tx *tx) checkWritable(id string, s *transcript.Session) error {
	switch {
	case s == nil && tx.purged(id):
		return ErrTrashed.With("session %q was purged from the trash; use a new id", id)
	case s == nil:
		return noSession(id)
	case s.DeletedAt != 0:
		return ErrTrashed.With("session %q is in the trash; restore it first", id)
	}
	return nil
}

func noSession(id string) error { return ErrNotFound.With("there is no session %.300q", id) }

// saveFields writes a session's own fields, and announces the change.
func (tx *tx) saveFields(s *transcript.Session) {
	if s.Saved == nil && s.VersionSeq != 0 {
		panic("store: saving a session whose fields were not read")
	}
	tx.index().Retitle(s.Key, valueOr(s.Saved, transcript.Listing{}).Title, s.Title)
	tx.recordChange(s.ID, 0)
	var tags any
	if len(s.Tags) > 0 {
		tags = sqltx.Strings(s.Tags)
	}
	tx.Exec(`
		INSERT INTO sessions (key, id, title, source, model, session_key, parent_id, forked, started_at,
			ended_at, end_reason, archived, pinned, deleted_at, arrived_at, expires_at, hold, trash_unseen, tags, folder)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20)
		ON CONFLICT (key) DO UPDATE SET
			title = ?3, source = ?4, model = ?5, session_key = ?6, parent_id = ?7, forked = ?8, started_at = ?9,
			ended_at = ?10, end_reason = ?11, archived = ?12, pinned = ?13, deleted_at = ?14, arrived_at = ?15,
			expires_at = ?16, hold = ?17, trash_unseen = ?18, tags = ?19, folder = ?20`,
		s.Key, s.ID, sqltx.Blob(s.Title), sqltx.OrNull(s.Source), sqltx.OrNull(s.Model), sqltx.OrNull(s.SessionKey),
		sqltx.OrNull(s.ParentSessionID), s.Forked, s.StartedAt,
		sqltx.OrNull(s.EndedAt), sqltx.OrNull(s.EndReason), s.Archived, s.Pinned, sqltx.OrNull(s.DeletedAt), s.ArrivedAt,
		sqltx.OrNull(s.ExpiresAt), int(s.Hold), s.TrashUnseen && s.DeletedAt != 0, tags, sqltx.OrNull(s.Folder))
	t := s.Stamps
	tx.Exec(`REPLACE INTO details VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		s.Key, int64(t.Title), int64(t.Model), int64(t.SystemPrompt), int64(t.Metadata),
		int64(t.Archived), int64(t.Pinned), int64(t.End), int64(t.Trash), sqltx.OrNull(s.TrashReason),
		s.BaseUsage.InputTokens, s.BaseUsage.OutputTokens, s.BaseUsage.CostUSD, sqltx.Blob(s.SystemPrompt), []byte(s.Metadata),
		int64(t.Folder), sqltx.Blob(s.KeyStamps.Encode()))
	tx.relist(s, s.Listing())
}

// saveCounts writes what an append changes.
func (tx *tx) saveCounts(s *transcript.Session, rearranged bool) {
	tx.rescheduled = tx.rescheduled || s.HadTimer || s.HasTimer()
	tx.Exec(`
		UPDATE sessions SET detached_at = ?, head = ?, head_id = ?, head_wanted = ?, head_stamp = ?, clock = ?,
			version = ?, changed = ?,
			last_live = ?, last_active = ?, live_count = ?, stored_count = ?, preview_live = ?, tool_calls = ?,
			input_tokens = ?, output_tokens = ?, cached_tokens = ?, cost_usd = ?, preview = ?,
			rearranged = iif(?, ?, rearranged)
		WHERE key = ?`,
		sqltx.OrNull(s.DetachedAt), s.HeadSeq, sqltx.OrNull(s.HeadID), sqltx.OrNull(s.HeadWanted), int64(s.Stamps.Head), int64(s.NewestStamp), s.VersionSeq, s.ChangedSeq,
		s.LastLive, s.LastActive, s.MessageCount, s.StoredCount, s.PreviewSeq, s.ToolCallCount,
		s.InputTokens, s.OutputTokens, s.CachedTokens, s.CostUSD, sqltx.Blob(s.Preview),
		rearranged, tx.position(), s.Key)
}
