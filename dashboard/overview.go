package dashboard

import (
	"doorstep/dashboard/ui"
	"doorstep/models"
)

const overviewItems = 8

func (v *visit) overview() error {
	overview, err := v.Service.Overview(v, v.caller, overviewItems)
	if err != nil {
		return err
	}
	series, err := v.Service.Attempts(v, v.caller, v.span())
	if err != nil {
		return err
	}
	first, err := v.Service.Orgs(v, v.caller, models.PageRequest{Limit: 1})
	if err != nil {
		return err
	}
	return v.render(overviewPage(v, overview, series, len(first.Data) > 0))
}

func backlogWords(count int64) string {
	if count > models.CountCap {
		return "about " + ui.Number(count/100*100)
	}
	return ui.Number(count)
}

var throttleWords = map[models.WaitReason]string{
	models.WaitPaused:      "Paused",
	models.WaitPerMinute:   "Budget spent",
	models.WaitMaxInFlight: "Slots full",
}

var notificationTones = map[string]ui.Tone{
	models.EndpointFailing: ui.Warn, models.EndpointDisabled: ui.Bad, models.EndpointRecovered: ui.Good,
	models.CertificateExpiring: ui.Warn,
}
