package main

import "github.com/spf13/cobra"

func (a *app) checkCommand() *cobra.Command {
	var reindex bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check that the database is consistent",
		Long:  "Check that the database is consistent. Without --reindex it changes nothing.\nIt exits with 4 if it finds a problem.",
		Args:  cobra.NoArgs,
		RunE: a.withStore(func(c client, _ []string) error {
			if reindex {
				if _, err := c.send("POST", "/api/reindex", nil); err != nil {
					return err
				}
			}
			report, err := c.get("/api/check", nil)
			if err != nil {
				return err
			}
			problems := report.Get("problems").Array()
			switch {
			case a.json:
				a.printJSON(report.Raw)
			case len(problems) == 0:
				a.printf("No problems found.\n")
			default:
				for _, problem := range problems {
					a.printf("%s\n", oneLine(problem.String()))
				}
			}
			if len(problems) > 0 {
				return &exitError{exitProblems, "found " + count(int64(len(problems)), "problem")}
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&reindex, "reindex", false, "first rebuild the search index from the messages")
	return cmd
}
