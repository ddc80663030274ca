package replica

import (
	"math"
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/message"
)

// Clean checks a record, so that merging it cannot fail, and takes its bodies apart.
func Clean(r *Record, clock *transcript.Clock) error {
	if err := chat.CleanSession(&r.Session); err != nil {
		return err
	}
	r.Session.CachedTokens = 0 // only messages have any
	if _, err := chat.CleanTags(r.keyStamps.Names(transcript.TagKey)); err != nil {
		return err
	} else if err := chat.CheckSize("its tags and their stamps", len(r.keyStamps.Encode()), 256<<10); err != nil {
		return err
	}
	inRange := func(amount float64) bool { return amount >= 0 && amount <= message.MaxAmount }
	if f := &r.Session; !inRange(float64(f.InputTokens)) || !inRange(float64(f.OutputTokens)) || !inRange(f.CostUSD) {
		return chat.ErrInvalid.With("the session's token counts or cost are out of range")
	}
	if err := chat.CheckLabel("the reason for its deletion", r.trashReason, chat.MaxIDBytes); err != nil {
		return err
	}
	// A store's record may name rows that were purged, or have yet to arrive.
	whole := r.Stamps == nil && !r.Partial
	rows := make([]Row, len(r.Rows))
	ids := make(map[string]bool, len(r.Rows))
	for i, m := range r.Rows {
		err := m.clean(r.Stamps != nil)
		if err == nil && ids[m.ID] {
			err = chat.ErrInvalid.With("its id is used twice")
		} else if err == nil && whole && m.ParentID != "" && !ids[m.ParentID] {
			err = chat.ErrInvalid.With("its parent %q does not come before it", m.ParentID)
		}
		if err != nil {
			return chat.Prefix(err, "message %.300q", m.ID)
		}
		rows[i], ids[m.ID] = m, true
	}
	r.Rows = rows
	names := func(id string) bool { return ids[id] || !whole && chat.CheckMessageID(id) == nil }
	if r.Session.HeadID != "" && !names(r.Session.HeadID) {
		return chat.ErrInvalid.With("the head %.300q is not one of the session's messages", r.Session.HeadID)
	}
	for _, c := range r.Compactions {
		if chat.CheckID("", c.ID) != nil || !names(c.Through) {
			return chat.ErrInvalid.With("compaction %.300q needs an id, and a message that it covers", c.ID)
		}
	}
	for _, x := range r.redactions {
		if chat.CheckMessageID(x.ID) != nil || x.Stamp > chat.MaxStamp {
			return chat.ErrInvalid.With("the redaction of message %.300q is malformed", x.ID)
		}
	}
	if r.newestStamp() > clock.LatestStamp() {
		return chat.ErrInvalid.With("it has a stamp more than a century ahead of this device's clock")
	}
	return nil
}

func (m *Row) clean(stamped bool) error {
	if err := chat.CheckID("its id", m.ID); err != nil {
		return err
	}
	for _, id := range []string{m.ParentID, m.CompactionID, m.OriginID, m.home} {
		if id == "" {
			continue
		} else if err := chat.CheckLabel("an id that it refers to", id, chat.MaxIDBytes); err != nil {
			return err
		}
	}
	switch {
	case m.ID == transcript.GapID:
		return chat.ErrInvalid.With("its id is one that the store keeps for itself")
	case math.IsNaN(m.Timestamp) || math.IsInf(m.Timestamp, 0):
		return chat.ErrInvalid.With("its timestamp is not a number")
	case stamped && (m.stamp == 0 || len(m.bodies) == 0):
		return chat.ErrInvalid.With("it has no stamp, though its session has")
	}
	bodies := []transcript.Revision{{}}
	if stamped {
		bodies = append([]transcript.Revision(nil), m.bodies...)
	}
	bodies[len(bodies)-1].Body = rawjson.View(m.Body)
	for i := range bodies {
		in, err := transcript.ParseMessage(bodies[i].Body)
		if err != nil {
			return err
		}
		if bodies[i].Content = in.Content; stamped && bodies[i].Stamp == 0 {
			bodies[i].Stamp = m.stamp
		}
	}
	m.bodies = bodies
	return nil
}

// newestStamp leaves out those of erasures, which must travel even from a device whose clock is absurd.
func (r *Record) newestStamp() (newest chat.Stamp) {
	if r.Stamps != nil {
		for _, field := range stampFields(r.Stamps) {
			newest = max(newest, *field.stamp)
		}
	}
	for _, stamp := range r.keyStamps {
		newest = max(newest, stamp)
	}
	for _, m := range r.Rows {
		newest = max(newest, m.stamp, m.removedStamp)
		for _, v := range m.bodies {
			newest = max(newest, v.Stamp)
		}
	}
	for _, c := range r.Compactions {
		newest = max(newest, c.stamp, c.liftedStamp)
	}
	return newest
}

func cleanForSync(r *Record, clock *transcript.Clock) error {
	if r.Stamps == nil || r.absent && (r.Rows != nil || r.Compactions != nil) {
		return chat.ErrInvalid.With("it has no stamps, or is absent and has messages")
	}
	for _, d := range r.decisions {
		if chat.CheckID("", d.ID) != nil || d.Kind > Void || d.Kind != Purged && len(d.Seen) > 0 {
			return chat.ErrInvalid.With("the purge or restore %.300q is malformed", d.ID)
		}
	}
	r.Compactions = slices.Clip(r.Compactions)
	for i := range r.Rows {
		m := &r.Rows[i]
		m.Body, r.Compactions = rawjson.Bytes(m.bodies[len(m.bodies)-1].Body), append(r.Compactions, m.carried...)
	}
	return Clean(r, clock)
}
