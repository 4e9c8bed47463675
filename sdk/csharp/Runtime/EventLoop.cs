#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Worldtree
{
    /// <summary>Gives a plain .NET program what Unity and Godot have: one thread on which events and awaits go on.</summary>
    public sealed class EventLoop : SynchronizationContext
    {
        private readonly Queue<Action> work = new Queue<Action>();

        /// <summary>Runs main, and all that it awaits, on this thread until it ends.</summary>
        public static void Run(Func<Task> main)
        {
            SynchronizationContext? before = Current;
            var loop = new EventLoop();
            SetSynchronizationContext(loop);
            try
            {
                Task task = main();
                task.GetAwaiter().OnCompleted(() => { }); // which wakes the loop
                while (!task.IsCompleted) loop.Poll(Timeout.InfiniteTimeSpan);
                task.GetAwaiter().GetResult();
            }
            finally
            {
                SetSynchronizationContext(before);
            }
        }

        /// <summary>Runs what is due, after waiting up to wait for any. A game with a loop of its own calls it each frame.</summary>
        public void Poll(TimeSpan wait = default)
        {
            Action[] due;
            lock (work)
            {
                if (work.Count == 0) Monitor.Wait(work, wait);
                due = work.ToArray();
                work.Clear();
            }
            foreach (Action action in due) action();
        }

        public override void Post(SendOrPostCallback d, object? state)
        {
            lock (work)
            {
                work.Enqueue(() => d(state));
                Monitor.Pulse(work);
            }
        }
    }
}
