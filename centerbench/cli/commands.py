"""Each command is a thin call into the public function of the same name."""

from typer import Typer

from centerbench.cli import files, inspecting, ranking, studies, training

app = Typer(
    help="Compare methods that extract vessel centerlines from 3D images.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(ranking.run)
app.command()(training.train)
app.command()(ranking.tune)
app.command()(files.extract)
app.command()(files.score)
app.command()(studies.voting)
app.command()(ranking.leaderboard)
app.command()(studies.claims)
app.command()(inspecting.check)
app.command()(inspecting.export)
app.command("list")(inspecting.list_plugins)
