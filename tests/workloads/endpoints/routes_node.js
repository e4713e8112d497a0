// routes_node.js REDIS_PORT: a server whose routes have known costs. It prints its port.
const http = require("http");
const net = require("net");

// Only this thread's own time: the compiler and the collector have others.
const threadMs = () => Number(require("fs").readFileSync("/proc/thread-self/schedstat", "latin1").split(" ")[0]) / 1e6;
let sink = 0;

function spin(turns) {
	for (let i = 0; i < turns; i++) sink = (sink * 31 + i) | 0;
}

function turnsPerMs() {
	spin(2e7);
	const began = threadMs();
	spin(3e8);
	return 3e8 / (threadMs() - began);
}

const perMs = turnsPerMs();
const burn = (ms) => spin(Math.round(ms * perMs));
const idle = [];

function askRedis(command) {
	const socket = idle.pop() || net.connect(Number(process.argv[2]), "127.0.0.1");
	return new Promise((resolve) => {
		socket.once("data", () => resolve(idle.push(socket)));
		socket.write(command);
	});
}

const routes = {
	async light() {
		burn(3);
	},
	async medium() {
		burn(3);
		await askRedis("*1\r\n$4\r\nPING\r\n");
		burn(3);
	},
	async heavy() {
		burn(12);
	},
	async quick() {},
	async file() {
		await require("fs").promises.readFile(__filename);
		burn(5);
	},
	nap: () => new Promise((resolve) => setTimeout(resolve, 10)),
	async orders() {
		await askRedis("*2\r\n$8\r\nSMEMBERS\r\n$6\r\norders\r\n");
		for (let i = 0; i < 20; i++) await askRedis("*2\r\n$3\r\nGET\r\n$5\r\norder\r\n");
	},
};

const server = http.createServer(async (request, response) => {
	await routes[request.url.slice(1)]();
	response.end("ok\n");
});
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
