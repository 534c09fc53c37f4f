package frontend

import (
	"assay/backend/service"
)

// routes lists every address. One that changes anything must not be a GET: see comesFromAnotherPage.
func (s *Server) routes() map[string]handler {
	return map[string]handler{
		"GET /{$}":               s.showHome,
		"GET /home/outcome/{id}": s.showHomeOutcome,
		"POST /starter":          s.runStarter,
		"GET /setup":             s.showSetup,
		"POST /setup":            s.beginSetup,
		"GET /machine":           s.showMachine,
		"POST /machine/capture":  s.captureMachine,

		"POST /bench":       s.measureModel,
		"GET /bench/models": s.sendBenchModels,
		"GET /bench/{id}":   s.showMeasurement,

		"GET /recipes":               s.showRecipes,
		"GET /recipes/new":           s.showNewRecipe,
		"GET /recipes/edit":          s.showRecipe,
		"GET /recipes/from/{run}":    s.showRunAsRecipe,
		"GET /recipes/changed":       s.awaitOutsideChange,
		"POST /recipes/paste":        s.pasteCommand,
		"POST /recipes/open":         s.openRecipe,
		"POST /recipes/remove":       s.removeRecipe,
		"POST /recipes/choices/{of}": s.sendChoices,

		"POST /recipes/editor/check":         s.editorAction(s.followOutsideChange),
		"POST /recipes/editor/change":        s.editorAction(changeRecipe),
		"POST /recipes/editor/save":          s.editorAction(s.saveRecipe),
		"POST /recipes/editor/save-as":       s.editorAction(s.saveRecipeAs),
		"POST /recipes/editor/revert":        s.editorAction(s.revertRecipe),
		"POST /recipes/editor/overwrite":     s.editorAction(s.overwriteRecipe),
		"POST /recipes/editor/run":           s.editorAction(s.runRecipe),
		"POST /recipes/editor/tune":          s.editorAction(s.tuneRecipe),
		"POST /recipes/editor/browse":        s.editorAction(s.browseForField),
		"POST /recipes/editor/approve":       s.editorAction(s.approvePrograms),
		"POST /recipes/editor/restore-suite": s.editorAction(s.restoreSuite),
		"POST /recipes/editor/add-folder":    s.editorAction(s.addModelFolder),
		"POST /recipes/editor/drop-folder":   s.editorAction(s.dropModelFolder),

		"GET /suites":              s.showSuites,
		"GET /suites/view":         s.showSuite,
		"POST /suites/open":        s.openSuite,
		"POST /suites/new":         s.newSuite,
		"POST /suites/copy":        s.copySuite,
		"POST /suites/remove":      s.removeSuite,
		"POST /suites/prompt":      s.savePrompt,
		"POST /suites/drop-prompt": s.dropPrompt,
		"POST /suites/hold-out":    s.holdOutWorkload,
		"POST /suites/split":       s.splitSuite,
		"POST /suites/drop":        s.dropSuites,

		"GET /live":         s.showLive,
		"GET /live/updates": s.streamUpdates,
		"POST /live/next":   s.runNext,
		"POST /live/cancel": s.cancelExperiment,

		"GET /tune":              s.showNewTuning,
		"POST /tune":             s.startTuning,
		"POST /tune/browse":      s.browseForTuning,
		"POST /tune/plan":        s.planModelTuning,
		"POST /tune/model":       s.startModelTuning,
		"POST /tune/{id}/save":   s.saveTuned,
		"GET /tune/{id}":         s.showTuning,
		"POST /tune/{id}/cancel": s.cancelTuning,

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
		"GET /history/deleted":  s.showDeleted,
		"POST /history/delete":  s.deleteSelected,
		"POST /history/restore": s.restoreDeleted,
		"POST /history/resume":  s.resumeExperiment,
		"GET /ledger":           s.showLedger,

		"GET /export":             s.showBundleExport,
		"POST /export":            s.saveExport,
		"POST /export/preview":    s.previewExport,
		"GET /report":             s.showReportExport,
		"GET /report/short":       s.sendShortPost,
		"POST /report/check":      s.checkPost,
		"POST /report/check-file": s.checkPostFile,

		"GET /import":             s.showImport,
		"POST /verify/page":       s.saveRedrawnPage,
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
