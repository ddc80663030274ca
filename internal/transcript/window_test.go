package transcript_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

var windowSeeds = flag.Uint64("seeds", 150, "how many sessions to edit through windows")

func (m *memory) clone() *memory {
	c := *m
	c.rows, c.bodies, c.overlays, c.undo = maps.Clone(m.rows), maps.Clone(m.bodies), maps.Clone(m.overlays), slices.Clone(m.undo)
	return &c
}

// scramble gives the compactions other ages, as when several devices made them at once, and lifts or lays one.
func (m *memory) scramble(random *rand.Rand) {
	all := m.Overlays(nil, 0)
	if len(all) < 2 {
		return
	}
	a, b := all[len(all)-1-random.IntN(2)], all[max(0, len(all)-1-random.IntN(4))]
	a.Stamp, b.Stamp, b.Lifted = b.Stamp, a.Stamp, random.IntN(3) == 0
	m.overlays[a.ID], m.overlays[b.ID] = a, b
	_, _ = m.write(m.open().Settle(), nil)
}

// randomOperation returns an edit, most often of the live transcript or of the newest rows.
func randomOperation(random *rand.Rand, m *memory) func(*transcript.Edit) (transcript.ChangeSet, error) {
	live, all := m.open().Live(), m.Rows(nil)
	pick := func() *transcript.Node {
		switch n := random.IntN(10); {
		case len(all) == 0:
			return new(transcript.Node)
		case n < 5 && len(live) > 0:
			return live[random.IntN(len(live))]
		case n < 9:
			return all[max(0, len(all)-1-random.IntN(12))]
		}
		return all[random.IntN(len(all))]
	}
	parse := func(id, body string) transcript.Input {
		in, _ := transcript.ParseMessage(body)
		in.ID = id
		return in
	}
	fresh := func(most int) (inputs []transcript.Input) {
		for i := range random.IntN(most + 1) {
			id := []string{"", pick().ID, fmt.Sprint("m", m.seq, "-", i), fmt.Sprint("m", m.seq, "-", i)}[random.IntN(4)]
			inputs = append(inputs, parse(id, fmt.Sprintf(`{"role":%q,"content":%q,"usage":{"input_tokens":%d}}`,
				[]string{"user", "assistant", "tool"}[random.IntN(3)], []string{"", "x", "y"}[random.IntN(3)], random.IntN(2))))
		}
		return inputs
	}
	repeat := func(nodes []*transcript.Node, withIDs bool) (inputs []transcript.Input) {
		for _, n := range nodes {
			if inputs = append(inputs, parse(n.ID, m.PackedBody(n.Seq))); !withIDs {
				inputs[len(inputs)-1].ID = ""
			}
		}
		return inputs
	}
	g := transcript.Guard{ExpectedVersion: m.session.Version, ConfirmEmpty: true}
	target, inputs, cut, withIDs := pick(), fresh(3), random.IntN(len(live)+1), random.IntN(2) == 0
	how, through := random.IntN(24), ""
	if len(live) > 0 && withIDs {
		through = live[min(cut, len(live)-1)].ID
	}
	list := slices.Concat(repeat(live[:cut], withIDs), inputs)
	if other := m.clone(); how == 1 && target.ID != "" { // the transcript of another branch
		_, _ = other.write(other.open().Restore(target.ID, g))
		list = repeat(other.open().Live(), withIDs)
	}
	a := transcript.Amendment{Guard: g, Seen: repeat(live[cut:], true), Messages: inputs}
	if cut > 0 {
		a.After = live[cut-1].ID
	}
	if how == 3 {
		a.After = target.ID
	}
	stored, conflict := m.env().FindStored(&m.session, inputs)
	if conflict != nil && (how == 11 || how > 16) {
		how = 12
	}
	var step transcript.UndoStep
	if how == 4 || how == 5 {
		if last := len(m.undo) - 1; last >= 0 {
			step, m.undo = m.undo[last], m.undo[:last]
		}
	}
	return func(e *transcript.Edit) (transcript.ChangeSet, error) {
		switch how {
		case 0, 1:
			return e.Replace(list, g)
		case 2, 3:
			return e.Amend(a)
		case 4, 5:
			c, _ := e.Undo(step)
			return c, nil
		case 6:
			return e.Restore(target.ID, g)
		case 7:
			return e.Rewind(target.ID, g)
		case 8:
			return e.RewindToTurn(cut/2, g)
		case 9:
			return e.Remove(target.ID, g)
		case 10:
			return e.Revise(target.ID, parse("", fmt.Sprintf(`{"role":"user","content":"%d"}`, cut)), 0, g)
		case 11:
			return e.Append(inputs, stored, &target.ID)
		case 12, 13, 14, 15, 16:
			return e.Compact(inputs, through, g)
		}
		return e.Append(inputs, stored, nil)
	}
}

func TestAnEditThroughAWindowLeavesWhatOneOfTheWholeTreeWould(t *testing.T) {
	defer func(usual int) { limits.SpareRows = usual }(limits.SpareRows)
	limits.SpareRows = 0
	edits, spared := 0, 0
	for seed := range *windowSeeds {
		random, whole := rand.New(rand.NewPCG(seed, 0)), newMemory()
		for step := range 60 {
			if seed%2 == 1 && random.IntN(8) == 0 {
				whole.scramble(random)
			}
			operation := randomOperation(random, whole)
			part := whole.clone()
			e := part.env().OpenLive(new(part.session), nil, nil)
			got, gotErr := part.write(operation(e))
			want, wantErr := whole.write(operation(whole.open()))
			if fmt.Sprint(got.IDs, got.Extent, got.Carriers, gotErr) != fmt.Sprint(want.IDs, want.Extent, want.Carriers, wantErr) || !reflect.DeepEqual(part, whole) {
				t.Fatalf("seed %d, step %d: a window gave\n%+v\n%v\nand the whole tree\n%+v\n%v", seed, step, part, gotErr, whole, wantErr)
			}
			if edits++; len(e.Nodes()) < len(whole.rows) {
				spared++
			}
		}
	}
	if spared < edits/2 {
		t.Errorf("only %d of %d edits left a row unread", spared, edits)
	}
}
