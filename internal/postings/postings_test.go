package postings

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/fulltext"
)

// plainPlaces is what a builder must make of some documents, whose ids are 8, 16 and so on.
func plainPlaces(documents []string, skip int) map[string][]int64 {
	places := map[string][]int64{}
	for i, text := range documents {
		for place, token := range strings.FieldsFunc(text, fulltext.Separates) {
			if term := fulltext.Lower(token); i != skip {
				places[term] = append(places[term], int64(i+1)<<TagBits<<PlaceBits+int64(place))
			}
		}
	}
	return places
}

func listsOf(documents []string, from, to int) map[string]List {
	var b Builder
	for i := from; i < to; i++ {
		b.Add(int64(i+1)<<TagBits, []byte(documents[i]))
	}
	lists, last := map[string]List{}, ""
	b.Lists(func(l List) {
		if l.Term <= last {
			panic("the terms are out of order")
		}
		lists[l.Term], last = List{l.Term, slices.Clone(l.Docs), slices.Clone(l.Places)}, l.Term
	})
	return lists
}

func FuzzListsHoldEveryPlaceOfEveryTermAfterAMergeOrAnEdit(f *testing.F) {
	f.Add("The heron, the OTTER|c ++ # @[`{/:|the é数 end")
	f.Add("exactly8 exactly8x fifteen15letter sixteen16letters sixteen16lettersX|SIXTEEN16LETTERS twentyfourlettersinaword|exactly8")
	f.Add(strings.Repeat("a b ", 9000) + "z|" + strings.Repeat("|", 2000) + "z a")
	f.Fuzz(func(t *testing.T, text string) {
		documents := strings.Split(strings.ToValidUTF8(text, " "), "|")
		middle := len(documents) / 2
		check := func(what string, skip int, listOf func(term string) List) {
			got := map[string][]int64{}
			for term := range maps.Keys(plainPlaces(documents, -1)) {
				var d Documents
				if !d.Decode(listOf(term)) {
					t.Fatalf("%s: the list of %q is not sound", what, term)
				} else if len(d.IDs) > 0 {
					got[term] = d.AppendPlaces(nil, d.IDs)
				}
			}
			if want := plainPlaces(documents, skip); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: got %v, want %v", what, got, want)
			}
		}
		all, one := listsOf(documents, 0, len(documents)), listsOf(documents, middle, middle+1)
		halves := []map[string]List{listsOf(documents, 0, middle), listsOf(documents, middle, len(documents))}
		without := func(term string) List {
			l, _ := new(Writer).Edit(all[term], SetOf([]int64{int64(middle + 1)}), List{})
			return l
		}
		check("built", -1, func(term string) List { return all[term] })
		check("dropped", middle, without)
		check("put back", -1, func(term string) List {
			l, _ := new(Writer).Edit(without(term), Set{}, one[term])
			return l
		})
		check("merged", -1, func(term string) List {
			var w Writer
			for _, half := range halves {
				if l, has := half[term]; has {
					w.Append(l)
				}
			}
			return w.End(term)
		})
	})
}

func FuzzDamageIsNoticedOrHarmless(f *testing.F) {
	var sound Block
	sound.Push(listsOf([]string{"a b a", "a"}, 0, 2)["a"])
	for i := range sound.Docs {
		for _, c := range []byte{0, 0x7f, 0xff} {
			docs := slices.Clone(sound.Docs)
			docs[i] = c
			f.Add(docs, sound.Places)
		}
	}
	f.Fuzz(func(t *testing.T, docs, places []byte) {
		for b, l := (Block{docs, places}), (List{}); b.Shift(&l); {
			var d Documents
			var w Writer
			(&Block{docs, places}).SkipTowards("b")
			w.Append(l)
			w.End("")
			w.Edit(l, SetOf([]int64{1}), List{})
			if d.Decode(l) && len(d.IDs) > 0 {
				d.AppendPlaces(nil, d.IDs)
				if !slices.IsSorted(Unite([][]int64{d.IDs, d.IDs})) {
					t.Fatal("a list that passes for sound is out of order")
				}
			}
		}
	})
}
