package handlers

func (a *api) portalRoutes() {}
