package zipfile

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

func section(b []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(b), 0, int64(len(b)))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// mixed has noise, runs, rare bytes and text, so that every kind of block and long codes occur.
func mixed(size int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var out []byte
	for len(out) < size {
		kind := random.IntN(4)
		for range random.IntN(90_000) {
			switch kind {
			case 0:
				out = append(out, byte(random.Uint32()))
			case 1:
				out = append(out, 'z')
			case 2:
				out = append(out, byte(random.ExpFloat64()*6))
			default:
				out = fmt.Appendf(out, "w%d ", random.IntN(500))
			}
		}
	}
	return out[:size]
}

func deflate(content []byte, level int) []byte {
	var out bytes.Buffer
	w := must(flate.NewWriter(&out, level))
	must(w.Write(content))
	_ = w.Close()
	return out.Bytes()
}

func archiveOf(h zip.FileHeader, packed []byte) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	h.CompressedSize64 = uint64(len(packed))
	must(must(w.CreateRaw(&h)).Write(packed))
	_ = w.SetComment("a comment")
	_ = w.Close()
	return out.Bytes()
}

func headerOf(content []byte) zip.FileHeader {
	return zip.FileHeader{Name: "a", Method: zip.Deflate, CRC32: crc32.ChecksumIEEE(content), UncompressedSize64: uint64(len(content))}
}

func unpack(archive []byte) ([]byte, error) {
	entries, err := List(section(archive))
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	r, err := entries[0].Open()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func TestAnEntryReadsBackInOrderAndAtAnyOffset(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, content := range [][]byte{nil, []byte("abcabcabc"), mixed(2 << 20)} {
		for _, level := range []int{flate.HuffmanOnly, flate.NoCompression, flate.BestSpeed, flate.DefaultCompression} {
			archive := archiveOf(headerOf(content), deflate(content, level))
			if got, err := unpack(archive); err != nil || !bytes.Equal(got, content) {
				t.Fatalf("level %d: %d of %d bytes, %v", level, len(got), len(content), err)
			}
			file := must(must(List(section(archive)))[0].Section(200_000))
			for range min(len(content), 60) {
				at := random.IntN(len(content))
				got := make([]byte, min(len(content)-at, random.IntN(300_000)))
				if _, err := file.ReadAt(got, int64(at)); err != nil || !bytes.HasPrefix(content[at:], got) {
					t.Fatalf("level %d: wrong bytes at %d, %v", level, at, err)
				}
			}
		}
	}
}

// sparse is a file of zeros, but for the short pieces written to it.
type sparse struct {
	size   int64
	pieces map[int64][]byte
}

func (s *sparse) Write(p []byte) (int, error) {
	if len(p) < 1<<16 {
		s.pieces[s.size] = bytes.Clone(p)
	}
	s.size += int64(len(p))
	return len(p), nil
}

func (s *sparse) ReadAt(p []byte, at int64) (int, error) {
	clear(p)
	for start, piece := range s.pieces {
		if start < at+int64(len(p)) && start+int64(len(piece)) > at {
			copy(p[max(0, start-at):], piece[max(0, at-start):])
		}
	}
	return len(p), nil
}

func TestAnArchivePast4GiBIsRead(t *testing.T) {
	file := &sparse{pieces: map[int64][]byte{}}
	w := zip.NewWriter(file)
	large := must(w.CreateRaw(&zip.FileHeader{Name: "large", CompressedSize64: 5 << 30, UncompressedSize64: 5 << 30}))
	zeros := make([]byte, 1<<20)
	for range 5 << 10 {
		must(large.Write(zeros))
	}
	must(io.WriteString(must(w.Create("last")), "found"))
	_ = w.Close()
	entries := must(List(io.NewSectionReader(file, 0, file.size)))
	if got := must(io.ReadAll(must(entries[1].Open()))); entries[0].Size != 5<<30 || string(got) != "found" {
		t.Errorf("sizes %d, content %q", entries[0].Size, got)
	}
}

func TestDamageIsAnErrorThatNamesIt(t *testing.T) {
	content := mixed(50_000)
	packed := deflate(content, 6)
	with := func(change func(*zip.FileHeader)) []byte {
		h := headerOf(content)
		change(&h)
		return archiveOf(h, packed)
	}
	whole := with(func(*zip.FileHeader) {})
	start, end := bytes.LastIndex(whole, []byte("PK\x01\x02")), bytes.LastIndex(whole, []byte("PK\x05\x06"))
	twice := bytes.Join([][]byte{whole[:end], whole[start:]}, nil)
	le.PutUint32(twice[2*end-start+12:], uint32(2*(end-start)))
	for _, c := range []struct {
		archive []byte
		want    string
	}{
		{whole[:len(whole)-40], "cut off"},
		{twice, "overlap"},
		{archiveOf(headerOf(content), packed[:len(packed)/2]), "damaged"},
		{with(func(h *zip.FileHeader) { h.CRC32++ }), "checksum"},
		{with(func(h *zip.FileHeader) { h.UncompressedSize64-- }), "checksum"},
		{with(func(h *zip.FileHeader) { h.UncompressedSize64++ }), "checksum"},
		{with(func(h *zip.FileHeader) { h.Flags = 1 }), "password"},
		{with(func(h *zip.FileHeader) { h.Method = 14 }), "method 14"},
	} {
		if _, err := unpack(c.archive); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func FuzzInflatingAgreesWithTheStandardLibrary(f *testing.F) {
	for _, level := range []int{-2, 0, 1, 9} {
		f.Add(deflate([]byte(strings.Repeat("the quick brown fox, ", 9)+"jumps over the lazy dog"), level))
		f.Add(deflate(mixed(600), level))
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		want, wantErr := io.ReadAll(flate.NewReader(bytes.NewReader(packed)))
		got, err := unpack(archiveOf(headerOf(want), packed))
		if wantErr == nil && (err != nil || !bytes.Equal(got, want)) {
			t.Fatalf("%d bytes and %v, want %d", len(got), err, len(want))
		}
		_, _ = unpack(packed)
	})
}
