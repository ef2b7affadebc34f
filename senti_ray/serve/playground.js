"use strict";

const WORDS = {
  en: {
    clear: "New chat", language: "中文", chat: "Conversation", methods: "Methods",
    hint: "Set a sentiment and say something. Each ticked method replies, side by side.",
    negative: "negative", positive: "positive", sentiment: "Sentiment",
    mirror: "Mirror my own tone", key: "API key", post: "Your message", send: "Send",
    asked: "asked", achieved: "achieved", draft: "Draft: ", missed: "missed",
    unchanged: "unchanged", offline: "The server cannot be reached.",
    needsKey: "Enter the API key below, and send again.",
  },
  zh: {
    clear: "新对话", language: "English", chat: "对话", methods: "方法",
    hint: "设好情感，再说点什么。勾选的方法会并排回复。",
    negative: "负面", positive: "正面", sentiment: "情感",
    mirror: "跟随我的语气", key: "API 密钥", post: "你的消息", send: "发送",
    asked: "目标", achieved: "实际", draft: "草稿：", missed: "未达到",
    unchanged: "未改动", offline: "无法连接服务器。",
    needsKey: "请在下方输入 API 密钥，然后重新发送。",
  },
};
const REMEMBERED_TURNS = 40;

const element = (id) => document.getElementById(id);
const histories = new Map(); // each method has a conversation of its own
let words;

function speak(language) {
  words = WORDS[language];
  document.documentElement.lang = language;
  for (const node of document.querySelectorAll("[data-say]")) {
    node.textContent = words[node.dataset.say];
  }
  for (const node of document.querySelectorAll("[data-label]")) {
    node.ariaLabel = node.placeholder = words[node.dataset.label];
  }
}

function showSentiment() {
  const mirrored = (element("sentiment").disabled = element("mirror").checked);
  element("shown").value = mirrored ? "–" : element("sentiment").valueAsNumber.toFixed(2);
}

function show(card, reply) {
  const part = (name) => card.querySelector(`.${name}`);
  part("text").textContent = reply.text;
  part("draft").hidden = reply.draft === null;
  part("draft").textContent = words.draft + reply.draft;
  part("scale").hidden = false;
  part("asked").style.left = `${100 * reply.target}%`;
  part("achieved").style.left = `${100 * reply.score}%`;
  part("figures").textContent = [
    `${words.asked} ${reply.target.toFixed(2)}`,
    `${words.achieved} ${reply.score.toFixed(2)}`,
    words[reply.status],
  ].filter(Boolean).join(" · ");
}

async function ask(body) {
  const headers = { "Content-Type": "application/json" };
  if (element("key").value) headers.Authorization = `Bearer ${element("key").value}`;
  const response = await fetch("v1/reply", { method: "POST", headers, body: JSON.stringify(body) })
    .catch(() => { throw new Error(words.offline); });
  if (response.status === 401) {
    element("key-row").hidden = false;
    element("key").focus();
    throw new Error(words.needsKey);
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

async function answer(card, method, text, sentiment) {
  const history = histories.get(method) ?? [];
  try {
    const reply = await ask({ text, method, sentiment, history });
    histories.set(method, [...history, text, reply.text].slice(-REMEMBERED_TURNS));
    show(card, reply);
  } catch (error) {
    card.classList.add("failed");
    card.querySelector(".text").textContent = error.message;
    element("post").value ||= text;
  }
  element("chat").scrollTop = element("chat").scrollHeight;
}

function send(event) {
  event.preventDefault();
  const text = element("post").value.trim();
  if (!text) return;
  const sentiment = element("mirror").checked ? "mirror" : element("sentiment").valueAsNumber;
  const boxes = [...element("methods").elements];
  if (!boxes.some((box) => box.checked)) boxes[0].checked = true;

  const post = Object.assign(document.createElement("p"), { className: "post", textContent: text });
  const replies = Object.assign(document.createElement("div"), { className: "replies" });
  element("hint").hidden = true;
  element("post").value = "";
  element("chat").append(post, replies);
  for (const { value: method } of boxes.filter((box) => box.checked)) {
    const card = element("card").content.firstElementChild.cloneNode(true);
    card.querySelector("h2").textContent = method;
    replies.append(card);
    answer(card, method, text, sentiment);
  }
}

async function start() {
  speak(navigator.language.startsWith("zh") ? "zh" : "en");
  element("form").onsubmit = send;
  element("form").oninput = showSentiment;
  element("language").onclick = () => speak(words === WORDS.en ? "zh" : "en");
  element("clear").onclick = () => {
    histories.clear();
    element("chat").replaceChildren(element("hint"));
    element("hint").hidden = false;
    element("post").focus();
  };
  const health = await (await fetch("healthz")).json();
  const { min, max, default: initial } = health.sentiment;
  Object.assign(element("sentiment"), { min, max });
  if (typeof initial === "number") element("sentiment").value = initial;
  element("mirror").checked = initial === "mirror";
  showSentiment();
  for (const [index, method] of health.methods.entries()) {
    const box = Object.assign(document.createElement("input"), {
      type: "checkbox", value: method, checked: index < 3,
    });
    element("methods").appendChild(document.createElement("label")).append(box, ` ${method}`);
  }
}

start();
