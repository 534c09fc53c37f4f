package frontend

import (
	"assay/backend/model"
	"assay/backend/recipe/edit"
	"assay/backend/service"
)

// routes lists every address. One that changes anything must not be a GET: see comesFromAnotherPage.
func (s *Server) routes() map[string]handler {
	e := &engineSetup{Server: s}
	p := &recipePages{Server: s, files: edit.Files{Home: s.home}, models: model.NewLibrary(s.home)}
	t := &tuner{Server: s, started: map[string]*tuning{}}
	return map[string]handler{
		"GET /{$}":               s.showHome,
		"GET /home/outcome/{id}": s.showHomeOutcome,
		"POST /starter":          s.runStarter,
		"GET /setup":             e.show,
		"POST /setup":            e.begin,
		"GET /machine":           s.showMachine,
		"POST /machine/capture":  s.captureMachine,

		"GET /recipes":               p.showRecipes,
		"GET /recipes/new":           p.showNewRecipe,
		"GET /recipes/edit":          p.showRecipe,
		"GET /recipes/from/{run}":    p.showRunAsRecipe,
		"GET /recipes/changed":       p.awaitOutsideChange,
		"POST /recipes/paste":        p.pasteCommand,
		"POST /recipes/open":         p.openRecipe,
		"POST /recipes/remove":       p.removeRecipe,
		"POST /recipes/choices/{of}": p.sendChoices,

		"POST /recipes/editor/check":         p.editorAction(p.followOutsideChange),
		"POST /recipes/editor/change":        p.editorAction(changeRecipe),
		"POST /recipes/editor/save":          p.editorAction(p.saveRecipe),
		"POST /recipes/editor/save-as":       p.editorAction(p.saveRecipeAs),
		"POST /recipes/editor/revert":        p.editorAction(p.revertRecipe),
		"POST /recipes/editor/overwrite":     p.editorAction(p.overwriteRecipe),
		"POST /recipes/editor/run":           p.editorAction(p.runRecipe),
		"POST /recipes/editor/tune":          p.editorAction(p.tuneRecipe),
		"POST /recipes/editor/browse":        p.editorAction(p.browseForField),
		"POST /recipes/editor/approve":       p.editorAction(p.approvePrograms),
		"POST /recipes/editor/restore-suite": p.editorAction(p.restoreSuite),
		"POST /recipes/editor/add-folder":    p.editorAction(p.addModelFolder),
		"POST /recipes/editor/drop-folder":   p.editorAction(p.dropModelFolder),

		"GET /suites":              p.showSuites,
		"GET /suites/view":         p.showSuite,
		"POST /suites/open":        p.openSuite,
		"POST /suites/new":         p.newSuite,
		"POST /suites/copy":        p.copySuite,
		"POST /suites/remove":      p.removeSuite,
		"POST /suites/prompt":      p.savePrompt,
		"POST /suites/drop-prompt": p.changeSuite(dropSuitePrompt),
		"POST /suites/hold-out":    p.changeSuite(holdOutWorkload),

		"GET /live":         s.showLive,
		"GET /live/updates": s.streamUpdates,
		"POST /live/cancel": s.cancelExperiment,

		"GET /tune":              t.showNew,
		"POST /tune":             t.start,
		"POST /tune/browse":      t.browse,
		"GET /tune/{id}":         t.show,
		"POST /tune/{id}/cancel": t.cancel,

		"GET /experiments/{id}":         s.showComparison,
		"GET /experiments/{id}/outputs": s.showOutputs,
		"GET /experiments/{id}/ended":   s.refreshWhenEnded,
		"POST /experiments/{id}/settle": s.settle,
		"GET /compare":                  s.showComparison,
		"GET /compare/outputs":          s.showOutputs,

		"GET /runs/{id}":                  s.showRun,
		"GET /runs/{id}/requests/{seq}":   s.showRunRequest,
		"POST /runs/{id}/note":            s.noteRun,
		"POST /runs/{id}/standing/{mark}": s.markRun,

		"GET /history":          s.showHistory,
		"GET /history.csv":      s.exportHistory(service.CSV),
		"GET /history.json":     s.exportHistory(service.JSON),
		"GET /history/compare":  s.compareSelected,
		"POST /history/delete":  s.deleteSelected,
		"POST /history/restore": s.restoreDeleted,
		"POST /history/resume":  s.resumeExperiment,
		"GET /ledger":           s.showLedger,

		"GET /export":             s.showBundleExport,
		"POST /export":            s.saveExport,
		"POST /export/preview":    s.previewExport,
		"GET /report":             s.showReportExport,
		"POST /report/check":      s.checkPost,
		"POST /report/check-file": s.checkPostFile,

		"GET /import":             s.showImport,
		"POST /import":            s.importFiles,
		"GET /verify":             s.showVerify,
		"POST /verify":            s.verifyFiles,
		"GET /reproduce":          s.showReproduce,
		"POST /reproduce":         s.startReproduction,
		"POST /reproduce/propose": s.showProposal,
		"GET /reproduce/result":   s.showReproduction,

		"GET /static/":         serveStatic,
		"POST /settings/{key}": s.changeSetting,
		"POST /save":           s.savePageFile,
		"POST /open":           s.openOutside,
		"GET /":                showNothing,
	}
}
