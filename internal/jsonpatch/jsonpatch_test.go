package jsonpatch_test

import (
	"strconv"
	"testing"

	"github.com/chatkeep/chatkeep/internal/jsonpatch"
)

func apply(t testing.TB, d *jsonpatch.Document, op jsonpatch.Op) {
	t.Helper()
	if err := d.Apply(op); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyWhatAnOpReachesChanges(t *testing.T) {
	const before = `{"a":1,"kept":[1.0, "\u0041"],"a":"x"}`
	for want, op := range map[string]jsonpatch.Op{
		`{"a":1,"kept":[1.0, "\u0041"],"a":"xy"}`:                {Path: "/a", Value: `"y"`, Append: true},
		`{"a":1,"kept":[1.0,"\u0041",2],"a":"x"}`:                {Path: "/kept/-", Value: `2`},
		`{"a":1,"kept":[1.0, "\u0041"],"a":"x","b/c":[{"d":2}]}`: {Path: "/b~1c/0/d", Value: `2`},
		`{"a":1,"kept":[1.0, "\u0041"],"a":"x","":{"\u0000":2}}`: {Path: "//\x00", Value: `2`},
	} {
		d := jsonpatch.New(before)
		apply(t, d, op)
		if got := d.String(); got != want || d.Size() < len(got) {
			t.Errorf("got %s with the size %d, want %s", got, d.Size(), want)
		}
	}
}

// A draft is refused by its size, so one that is only updated in place must not seem to grow.
func TestSettingAValueAgainDoesNotGrowTheSize(t *testing.T) {
	d := jsonpatch.New(`{}`)
	op := jsonpatch.Op{Path: "/parts/0/state", Value: `"streaming"`}
	apply(t, d, op)
	size := d.Size()
	for range 100 {
		apply(t, d, op)
	}
	if d.Size() != size {
		t.Fatalf("the size went from %d to %d", size, d.Size())
	}
}

func BenchmarkManyKeys(b *testing.B) {
	for b.Loop() {
		d := jsonpatch.New(`{}`)
		for i := range 40_000 {
			apply(b, d, jsonpatch.Op{Path: "/" + strconv.Itoa(i), Value: "1"})
		}
	}
}
