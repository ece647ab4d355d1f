package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"doorstep/internal/parse"
	"doorstep/sdk/doorstep"
)

// mayBeEmpty are the flags for which no text is a value. In any other it is most likely a variable that was not set.
var mayBeEmpty = []string{"description"}

// mayBeOverridden are the flags that an alias or a wrapper sets, so that a later one is meant to win.
var mayBeOverridden = []string{"url", "key"}

// CheckFlags refuses what the flags' own parser passes over: an empty value, and a second one for a flag that takes
// one. args is the whole command line. The error quotes no value, which could be a key.
func CheckFlags(cmd *cobra.Command, args []string) error {
	flags := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	flags.AddFlagSet(cmd.Flags())
	given := map[string]bool{}
	return flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		kind := flag.Value.Type()
		repeatable := kind == "bool" || strings.HasSuffix(kind, "Slice") || strings.HasSuffix(kind, "Array")
		switch {
		case strings.TrimSpace(value) == "" && !slices.Contains(mayBeEmpty, flag.Name):
			return fmt.Errorf("--%s is empty; give it a value or leave it out", flag.Name)
		case given[flag.Name] && !repeatable && !slices.Contains(mayBeOverridden, flag.Name):
			return fmt.Errorf("--%s is given more than once, and takes one value", flag.Name)
		}
		given[flag.Name] = true
		return nil
	})
}

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	target *T
	words  []string
}

// ChoiceFlag gives a command a flag that takes one of a few words, in any case.
func ChoiceFlag[T ~string](cmd *cobra.Command, target *T, name, usage string, words ...string) {
	cmd.Flags().Var(choice[T]{target, words}, name, usage)
	completeFlag(cmd, name, words)
}

func completeFlag(cmd *cobra.Command, name string, words []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func environmentFlag(cmd *cobra.Command, target *doorstep.Environment, usage string) {
	ChoiceFlag(cmd, target, "environment", usage, "live", "test")
}

func (c choice[T]) String() string { return string(*c.target) }

func (c choice[T]) Type() string { return strings.Join(c.words, "|") }

func (c choice[T]) Set(text string) error {
	word, err := parse.Choice(text, c.words...)
	*c.target = T(word)
	return err
}

// choices is a choice that can be repeated, or have commas between its words.
type choices[T ~string] struct {
	target *[]T
	words  []string
}

func choicesFlag[T ~string](cmd *cobra.Command, target *[]T, name, usage string, words ...string) {
	cmd.Flags().Var(choices[T]{target, words}, name, usage+": "+strings.Join(words, ", ")+"; repeatable")
	completeFlag(cmd, name, words)
}

func (c choices[T]) String() string { return "" }

// Type is the name by which help and completion know a flag that can be repeated.
func (c choices[T]) Type() string { return "stringSlice" }

func (c choices[T]) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		word, err := parse.Choice(item, c.words...)
		if err != nil {
			return err
		}
		*c.target = append(*c.target, T(word))
	}
	return nil
}

func typesFlag(cmd *cobra.Command, target *[]string) {
	cmd.Flags().StringSliceVar(target, "type", nil, "only this type, or a prefix such as 'invoice.*'; repeatable")
}

// moment is a flag that takes a time, or how long ago it was.
type moment struct{ target *time.Time }

func momentFlag(cmd *cobra.Command, target *time.Time, name, usage string) {
	cmd.Flags().Var(moment{target}, name, usage+": a date, a time with its offset, or an age such as 90m, 2h or 3d")
}

func (m moment) String() string { return "" }

func (m moment) Type() string { return "time" }

func (m moment) Set(text string) (err error) {
	if age, err := parse.Duration(strings.TrimSuffix(strings.TrimPrefix(text, "-"), " ago")); err == nil {
		*m.target = time.Now().Add(-age)
		return nil
	}
	if *m.target, err = parse.Time(text); err != nil {
		return fmt.Errorf("%w; an age such as 90m, 2h or 3d will also do", err)
	}
	return nil
}
