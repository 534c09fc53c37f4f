package app

import "github.com/spf13/cobra"

// commands lists every subcommand.
var commands = []func(*cli) *cobra.Command{
	// Measure.
	benchCommand,
	checkCommand,
	runCommand,
	resumeCommand,
	queueCommand,
	tuneCommand,
	tryCommand,
	bisectCommand,
	templateCommand,
	recordCommand,
	proveCommand,

	// Look back.
	bestCommand,
	historyCommand,
	showCommand,
	compareCommand,
	ledgerCommand,
	trendCommand,

	// Curate.
	noteCommand,
	tagCommand,
	closeCommand,
	retractCommand,
	deleteCommand,
	restoreCommand,

	// Share.
	exportCommand,
	reportCommand,
	importCommand,
	verifyCommand,
	reproduceCommand,

	// This machine.
	serveCommand,
	setupCommand,
	engineCommand,
	probeCommand,
	doctorCommand,
	skillCommand,
	versionCommand,
}
