package seal_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/chatkeep/chatkeep/internal/faultvfs"
	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
	"github.com/chatkeep/chatkeep/store/sqlite/seal"
)

const passphrase = "correct horse battery staple"

// cheapHeader was made from the documented layout with OpenSSL's Argon2id, at a trifling cost.
var cheapHeader = must(hex.DecodeString("636861746b656570207365616c65640000000001000000010000004000000002" +
	"1f9db23e735a0ad5e0ebf66a660a60c57d951960b57ff41076a155e21139f15b01959f3a"))

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func fileOf(t *testing.T, contents []byte) string {
	path := filepath.Join(t.TempDir(), "chat.db")
	if err := os.WriteFile(path, contents, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func write(c sqlite.Conn, text string) error {
	return c.Transact(true, func() error {
		if err := c.Query(`CREATE TABLE IF NOT EXISTS notes (text)`, nil, nil); err != nil {
			return err
		}
		return c.Query(`INSERT INTO notes VALUES (?)`, []any{text}, nil)
	})
}

func answer(t *testing.T, c sqlite.Conn, sql string) (text string) {
	t.Helper()
	if err := c.Query(sql, nil, func(r sqlite.Row) { text = r.Text(0) }); err != nil {
		t.Fatal(err)
	}
	return text
}

// crashed returns the files of an encrypted database whose one note is only in its log.
func crashed(t *testing.T) (path string, files func() []byte) {
	live := fileOf(t, cheapHeader)
	c := must(native.OpenEncrypted(live, passphrase))
	if err := write(c, "xyzzyplugh"); err != nil {
		t.Fatal(err)
	}
	path = fileOf(t, must(os.ReadFile(live)))
	if err := errors.Join(os.WriteFile(path+"-wal", must(os.ReadFile(live+"-wal")), 0o600), c.Close()); err != nil {
		t.Fatal(err)
	}
	return path, func() []byte { return append(must(os.ReadFile(path)), must(os.ReadFile(path+"-wal"))...) }
}

func TestAWrongOrMissingPassphraseLeavesEvenTheLogUntouched(t *testing.T) {
	path, files := crashed(t)
	before := files()
	if bytes.Contains(before, []byte("xyzzyplugh")) || bytes.Contains(before, []byte("notes")) {
		t.Error("the files hold text in the clear")
	}
	if _, err := native.Open(path); !errors.Is(err, seal.ErrNeedsPassphrase) {
		t.Errorf("with none: %v", err)
	}
	for given, want := range map[string]error{passphrase + " ": seal.ErrWrongPassphrase, "": seal.ErrEmptyPassphrase} {
		if _, err := native.OpenEncrypted(path, given); !errors.Is(err, want) {
			t.Errorf("with %q: %v", given, err)
		}
	}
	if !bytes.Equal(files(), before) {
		t.Error("the files changed")
	}
	c := must(native.OpenEncrypted(path, passphrase))
	defer c.Close()
	if got := answer(t, c, `SELECT text FROM notes`); got != "xyzzyplugh" {
		t.Errorf("the note is %q", got)
	}
}

func TestAFileThatIsNotAsItShouldBeIsNamedAndLeftAlone(t *testing.T) {
	changed := func(at int, value byte, sum bool) []byte {
		header := bytes.Clone(cheapHeader)
		if header[at] ^= value; sum {
			binary.BigEndian.PutUint32(header[64:], crc32.ChecksumIEEE(header[:64]))
		}
		return header
	}
	for want, contents := range map[string][]byte{
		"not encrypted":     []byte("SQLite format 3\x00 and so on"),
		"newer release":     changed(19, 2, true),
		"has been changed":  changed(40, 1, false),
		"damaged: its head": cheapHeader[:30],
		"out of bounds":     changed(24, 0xff, true),
	} {
		path := fileOf(t, contents)
		if _, err := native.OpenEncrypted(path, passphrase); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if !bytes.Equal(must(os.ReadFile(path)), contents) {
			t.Errorf("%s: the file changed", want)
		}
	}
}

func TestConnectionsThatMakeAStoreAtOnceShareIt(t *testing.T) {
	path, other := filepath.Join(t.TempDir(), "chat.db"), filepath.Join(t.TempDir(), "other.db")
	conns := make([]sqlite.Conn, 2)
	var opening sync.WaitGroup
	for i, spelling := range []string{"caf\u00e9", "cafe\u0301"} {
		opening.Go(func() { conns[i] = must(native.OpenEncrypted(path, spelling)) })
	}
	opening.Wait()
	for _, c := range conns {
		defer c.Close()
		if err := write(c, "note"); err != nil {
			t.Fatal(err)
		}
	}
	if got := answer(t, conns[0], `SELECT count(*) FROM notes`); got != "2" {
		t.Errorf("%s notes", got)
	}

	defer must(native.OpenEncrypted(other, "caf\u00e9")).Close()
	header := must(os.ReadFile(path))
	if bytes.Equal(header[32:48], must(os.ReadFile(other))[32:48]) {
		t.Error("two stores have one salt")
	}
	if got := hex.EncodeToString(header[20:32]); got != "00000003"+"00010000"+"00000004" {
		t.Errorf("the cost is %s, not 3 passes over 64 MiB in 4 lanes", got)
	}
}

// The cipher turns a torn sector into a whole block of noise, which must never reach back into a commit.
func TestAPowerCutBeforeAnyIOLosesNothingThatWasAcknowledged(t *testing.T) {
	random, acknowledged := rand.New(rand.NewPCG(1, 2)), int64(0)
	disk := &faultvfs.Disk{Secrets: &seal.Secrets{Key: [32]byte{1}}}
	disk.Before = func(op faultvfs.Op) error {
		if op == faultvfs.Read {
			return nil
		}
		c, err := disk.PowerCut(random, []float64{0, 0.5, 0.95}[random.IntN(3)]).Connect()
		if err != nil {
			t.Fatalf("after %d commits: %v", acknowledged, err)
		}
		var found int64
		_ = c.Query(`SELECT count(*) FROM notes`, nil, func(r sqlite.Row) { found = r.Int(0) }) // perhaps no table yet
		if check := answer(t, c, `PRAGMA integrity_check`); found < acknowledged || check != "ok" {
			t.Fatalf("%d of %d notes, and %s", found, acknowledged, check)
		}
		return c.Close()
	}
	c := must(disk.Connect())
	defer c.Close()
	for acknowledged < 8 {
		if err := write(c, strings.Repeat("x", random.IntN(9000))); err != nil {
			t.Fatal(err)
		}
		if acknowledged++; acknowledged%3 == 0 {
			answer(t, c, `PRAGMA wal_checkpoint`)
		}
	}
}

func TestRunningOutOfHeapIsAnErrorAndTheConnectionGoesOn(t *testing.T) {
	c := must(native.Adopt(must(sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), 4<<20), native.Memory)), false))
	defer c.Close()
	for _, size := range []int{8 << 20, 3 << 20} { // too large to bind, and to store
		if err := write(c, strings.Repeat("x", size)); err == nil || !strings.Contains(err.Error(), "out of memory") {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
	if err := write(c, "small"); err != nil || answer(t, c, `SELECT group_concat(text) FROM notes`) != "small" {
		t.Errorf("afterwards: %v", err)
	}
}
