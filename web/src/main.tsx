import {render} from "preact";
import {App} from "./App";
import {applyTheme} from "./ui/theme";
import "./ui/base.css";
import "./ui/layout.css";
import "./results/results.css";
import "./explore/explore.css";
import "./model/model.css";
import "./operate/operate.css";

applyTheme();
render(<App />, document.body);
