package cli

import (
	"fmt"
	"hash/maphash"

	"doorstep/models"
	"doorstep/sdk/doorstep"
)

// A digest stands for a name, so that what is kept of a line is a few numbers however long its ids are.
type digest uint64

var digestSeed = maphash.MakeSeed()

func digestOf[T comparable](name T) digest { return digest(maphash.Comparable(digestSeed, name)) }

// A claim is what a line said of something.
type claim struct {
	value digest
	line  int
}

// An importLedger has what the server cannot know of a batch in a dry run: what earlier lines said, and would make.
type importLedger struct {
	// endpointLines has each endpoint's line.
	endpointLines map[digest]int
	// orgNames has the name that each organisation was given, and newApps the organisation of each new app.
	orgNames, newApps map[digest]claim
	// newEndpoints counts them by organisation.
	newEndpoints map[digest]int
}

func newImportLedger() *importLedger {
	return &importLedger{
		endpointLines: map[digest]int{},
		orgNames:      map[digest]claim{},
		newApps:       map[digest]claim{},
		newEndpoints:  map[digest]int{},
	}
}

// enter notes a line, and returns how it contradicts an earlier one, if it does.
func (l *importLedger) enter(line *importLine) (fault string) {
	names := line.Names
	if !models.IsID(names.Org) || !models.IsID(names.ID) || !models.IsID(names.endpoint().App) {
		return "" // the server refuses it
	}
	if earlier, repeated := l.endpointLines[digestOf(names.endpoint())]; repeated {
		return fmt.Sprintf("it repeats the endpoint %s, from line %d", names.endpoint(), earlier)
	}
	l.endpointLines[digestOf(names.endpoint())] = line.Number
	if names.OrgName != nil {
		if earlier, differs := stake(l.orgNames, names.Org, *names.OrgName, line.Number); differs {
			return fmt.Sprintf("org_name differs from the one that line %d gives the organisation %q", earlier, names.Org)
		}
	}
	return ""
}

// enterResult notes what a line would create, and returns how that collides with an earlier line's, if it does.
func (l *importLedger) enterResult(line *importLine) (fault string) {
	var apps []string
	if line.result.OrgCreated {
		apps = append(apps, line.Names.Org)
	}
	if line.result.AppCreated {
		apps = append(apps, line.Names.App)
	}
	for _, app := range apps {
		if earlier, differs := stake(l.newApps, app, line.Names.Org, line.Number); differs {
			return fmt.Sprintf("the app %q belongs to another organisation, that of line %d", app, earlier)
		}
	}
	if line.result.Effect == doorstep.ImportResultEffectCreated {
		l.newEndpoints[digestOf(line.Names.Org)]++
	}
	return ""
}

// planned returns how many endpoints the earlier batches would create in the lines' organisations.
func (l *importLedger) planned(lines []importLine) map[string]int {
	planned := map[string]int{}
	for _, line := range lines {
		if n := l.newEndpoints[digestOf(line.Names.Org)]; n > 0 {
			planned[line.Names.Org] = n
		}
	}
	return planned
}

// stake notes a line's claim unless there is one. It returns that one's line, and whether it differs.
func stake(claims map[digest]claim, subject, value string, line int) (earlier int, differs bool) {
	first, found := claims[digestOf(subject)]
	if !found {
		claims[digestOf(subject)] = claim{digestOf(value), line}
	}
	return first.line, found && first.value != digestOf(value)
}
