// routes_go REDIS_PORT: a server whose routes have known costs. It prints its port.
package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

const clockThreadCPUTime = 3

var idle = make(chan net.Conn, 64)
var sink int

func threadTime() time.Duration {
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockThreadCPUTime, uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano())
}

//go:noinline
func burn(ms time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for end := threadTime() + ms*time.Millisecond; threadTime() < end; {
		total := 0
		for i := 0; i < 20000; i++ {
			total += i * i
		}
		sink = total
	}
}

//go:noinline
func askRedis(command string) {
	var redis net.Conn
	select {
	case redis = <-idle:
	default:
		redis, _ = net.Dial("tcp", "127.0.0.1:"+os.Args[1])
	}
	redis.Write([]byte(command))
	redis.Read(make([]byte, 256))
	idle <- redis
}

func light()  { burn(3) }
func medium() { burn(3); time.Sleep(time.Millisecond); burn(3) }
func heavy()  { burn(12) }
func nap()    { time.Sleep(10 * time.Millisecond) }

func orders() {
	askRedis("*2\r\n$8\r\nSMEMBERS\r\n$6\r\norders\r\n")
	for i := 0; i < 20; i++ {
		askRedis("*2\r\n$3\r\nGET\r\n$5\r\norder\r\n")
	}
}

// Its work is done by two other goroutines.
func fanOut() {
	done := make(chan bool)
	for i := 0; i < 2; i++ {
		go func() { burn(4); done <- true }()
	}
	<-done
	<-done
}

func main() {
	for path, route := range map[string]func(){
		"/light": light, "/medium": medium, "/heavy": heavy, "/nap": nap, "/orders": orders, "/fan": fanOut,
	} {
		route := route
		http.HandleFunc(path, func(reply http.ResponseWriter, _ *http.Request) {
			route()
			fmt.Fprint(reply, "ok\n")
		})
	}
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	http.Serve(listener, nil)
}
