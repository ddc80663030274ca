package formats

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
)

// fillLabels gives a session that has no tags, or no folder, those that its metadata names.
// The metadata keeps them too. A name that the store would refuse is passed over.
func fillLabels(s *store.Session) {
	m := parseObject(rawjson.View(s.Metadata))
	if len(s.Tags) == 0 {
		s.Tags = tagsIn(m)
	}
	// Open WebUI's and ChatGPT's exports have only the id of a folder or a project.
	project := m.text("gizmo_id")
	if !strings.HasPrefix(project, "g-p-") {
		project = "" // a custom GPT
	}
	folder := cmp.Or(m.text("folder"), m.object("folder").text("name"), m.object("project").text("name"), m.text("cwd"), m.text("folder_id"), project)
	if s.Folder == "" && chat.CheckLabel("", folder, store.MaxLabelBytes) == nil {
		s.Folder = folder
	}
}

func tagsIn(metadata *object) (tags []string) {
	for _, list := range []string{metadata.get("tags"), metadata.object("meta").get("tags"), metadata.object("chat").get("tags")} {
		for raw := range rawjson.Elements(list) {
			tag := rawjson.Unquote(cmp.Or(rawjson.Member(raw, "name"), raw))
			if _, err := chat.CleanTags([]string{tag}); err == nil && len(tags) < store.MaxTags && !slices.Contains(tags, tag) {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}
