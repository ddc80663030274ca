import { open } from "chatkeep";
import { story } from "./story.js";

console.log(await story(await open("./chats.db")));
