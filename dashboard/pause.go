package dashboard

import "doorstep/models"

// readPause finds out, for every page of the dashboard to say, whether all deliveries are paused.
func (v *visit) readPause() (err error) {
	if !v.isPortal {
		v.installation, err = v.Service.Installation(v, v.caller)
	}
	return err
}

func (v *visit) pauseAll() error { return v.setAllPaused(true, allPaused) }

func (v *visit) resumeAll() error { return v.setAllPaused(false, allResumed) }

func (v *visit) setAllPaused(wanted bool, what outcome) error {
	_, err := v.Service.UpdateInstallation(v, v.caller, models.InstallationChange{Paused: &wanted})
	return v.done(err, v.root, what)
}
