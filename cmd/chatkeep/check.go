package main

import "github.com/spf13/cobra"

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Check that the database is consistent",
		Long:  "Check that the database is consistent. It changes nothing, and exits with 4 if it finds a problem.",
		Args:  cobra.NoArgs,
		RunE: a.withStore(func(c client, _ []string) error {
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
}
